// The CPU time and memory of a process.
import { readFileSync } from "node:fs";

export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** The resident memory, now or at its peak. It is `undefined` if the process has ended or the system has no /proc. */
export function residentBytes(pid: number, field: "VmRSS" | "VmHWM"): number | undefined {
  try {
    const kilobytes = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
    return kilobytes === undefined ? undefined : 1024 * Number(kilobytes);
  } catch {
    return undefined;
  }
}

/** Of this process. On Linux `maxRSS` would start at the parent's size, and the parent runs under tsx. */
export const peakBytes = (): number => residentBytes(process.pid, "VmHWM") ?? 1024 * process.resourceUsage().maxRSS;

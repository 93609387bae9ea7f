// What can be known of a run on CUDA from outside ONNX Runtime.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Measurement } from "./saved.js";
import { mean, sum } from "./statistics.js";
import { eventsOf, type Run } from "./summary.js";

/** Undefined if nvidia-smi is missing or cannot see this process, as in most containers. */
async function deviceMemoryBytes(): Promise<number | undefined> {
  const query = ["--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"];
  const { stdout } = await promisify(execFile)("nvidia-smi", query, { timeout: 10_000 }).catch(() => ({ stdout: "" }));
  const own = [...stdout.matchAll(/^(\d+), *(\d+)\s*$/gm)].filter(([, pid]) => Number(pid) === process.pid);
  return own.length > 0 ? sum(own.map(([, , mebibytes]) => Number(mebibytes) * 2 ** 20)) : undefined;
}

/** Transfers are those of a mean step. */
export async function cudaUseOf(runs: readonly Run[]): Promise<Measurement["cuda"]> {
  const steps = eventsOf(runs, "step");
  return {
    bytesToDevice: mean(steps.map((step) => step.bytesToDevice!)),
    bytesFromDevice: mean(steps.map((step) => step.bytesFromDevice!)),
    memoryBytes: await deviceMemoryBytes(),
  };
}

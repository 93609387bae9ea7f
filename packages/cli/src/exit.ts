import { setTimeout as sleep } from "node:timers/promises";
import { SteerbeamError } from "@steerbeam/metrics";

export const EXIT = { done: 0, failed: 1, usage: 2, regression: 3 } as const;

/** Codes of errors that a different command line would avoid. */
const USAGE_CODES = new Set([
  "INVALID_OPTION",
  "CONFLICTING_OPTIONS",
  "UNKNOWN_LABEL",
  "EMPTY_SOURCE",
  "CANNOT_FIT",
  "UNSPELLABLE_PHRASE",
  "MISSING_FIELD",
  "AMBIGUOUS_FIELD",
  "AMBIGUOUS_INPUT",
  "CANNOT_RESUME",
]);

export function exitStatusOf(error: SteerbeamError): number {
  return USAGE_CODES.has(error.code) ? EXIT.usage : EXIT.failed;
}

export function refuseUsage(message: string): never {
  throw new SteerbeamError("CONFLICTING_OPTIONS", message);
}

type Cleanup = (signal?: NodeJS.Signals) => unknown;

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const CLEANUP_MS = 2000;
const cleanups = new Set<Cleanup>();
let exiting = false;

/** Ends the process after a short wait for the tasks of `onEarlyExit`. A second signal ends it at once. */
export async function exitEarly(how: number | NodeJS.Signals): Promise<void> {
  if (exiting) return;
  exiting = true;
  for (const signal of SIGNALS) process.off(signal, exitEarly);
  const tasks = [...cleanups].map(async (task) => task(typeof how === "string" ? how : undefined));
  await Promise.race([Promise.allSettled(tasks), sleep(CLEANUP_MS)]);
  if (typeof how === "number") process.exit(how);
  process.kill(process.pid, how);
}

/** Whether the run has been cut short, so that nothing more may be written. */
export const isExiting = () => exiting;

/** Runs `task` if a signal or a closed pipe cuts the run short. Returns a function that unregisters it. */
export function onEarlyExit(task: Cleanup): () => void {
  if (cleanups.size === 0) for (const signal of SIGNALS) process.on(signal, exitEarly);
  cleanups.add(task);
  return () => {
    cleanups.delete(task);
    if (cleanups.size === 0) for (const signal of SIGNALS) process.off(signal, exitEarly);
  };
}

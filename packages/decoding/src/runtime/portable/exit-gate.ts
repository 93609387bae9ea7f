// Two flags, shared between the main thread and a worker, with which the process exits between runs and not during one.

import { workerData } from "node:worker_threads";

const RUNNING = 0;
const EXITING = 1;
/** In case the worker died during a run. */
const LONGEST_WAIT_MS = 60_000;

const gates = new Set<Int32Array>();

function waitForRuns(): void {
  for (const gate of gates) Atomics.store(gate, EXITING, 1);
  for (const gate of gates) Atomics.wait(gate, RUNNING, 1, LONGEST_WAIT_MS);
}

/** On the main thread. The worker gets `gate` in its `workerData`. */
export function holdExitDuringRuns(): { gate: Int32Array; release(): void } {
  const gate = new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT));
  if (gates.add(gate).size === 1) process.on("exit", waitForRuns);
  return {
    gate,
    release() {
      gates.delete(gate);
      if (gates.size === 0) process.off("exit", waitForRuns);
    },
  };
}

/** In the worker, around each call of ONNX Runtime. */
export async function unlessExiting<T>(call: () => Promise<T>): Promise<T> {
  const gate: Int32Array | undefined = workerData?.gate;
  if (!gate) return call();
  Atomics.store(gate, RUNNING, 1);
  try {
    if (Atomics.load(gate, EXITING)) throw new Error("the process is exiting");
    return await call();
  } finally {
    Atomics.store(gate, RUNNING, 0);
    Atomics.notify(gate, RUNNING);
  }
}

// Where a model's sessions live. onnxruntime-node aborts the whole process if its thread is stopped during a run.
//
// Under the main thread that happens only at exit, which can wait for the run. A caller's own worker may be terminated
// with no notice, and takes its workers with it, so there the sessions get a process of their own.

import { fork } from "node:child_process";
import { type EventEmitter, once } from "node:events";
import { isMainThread, Worker } from "node:worker_threads";
import { holdExitDuringRuns } from "./exit-gate.js";

/** Through `dist`, so that the path holds from the sources too. */
const SCRIPT = new URL("../../../dist/runtime/portable/worker.js", import.meta.url);
/** The caller's flags, such as --input-type, are for its own script. */
const NO_FLAGS = { execArgv: [] };

export interface Host {
  /** Emits `message`, `error` and `exit`. */
  readonly events: EventEmitter;
  send(message: object): void;
  /** Whether the host keeps its caller from ending. */
  keepAlive(on: boolean): void;
  end(): Promise<unknown>;
}

export function startHost(): Host {
  return isMainThread ? startThread() : startProcess();
}

function startThread(): Host {
  const { gate, release } = holdExitDuringRuns();
  const worker = new Worker(SCRIPT, { ...NO_FLAGS, workerData: { gate } }).once("exit", release);
  return {
    events: worker,
    send: (message) => worker.postMessage(message),
    keepAlive: (on) => (on ? worker.ref() : worker.unref()),
    end: () => worker.terminate(),
  };
}

function startProcess(): Host {
  const child = fork(SCRIPT, { ...NO_FLAGS, serialization: "advanced", stdio: ["ignore", "ignore", "inherit", "ipc"] });
  return {
    events: child,
    send: (message) => child.send(message),
    keepAlive(on) {
      for (const handle of [child, child.channel]) handle?.[on ? "ref" : "unref"]();
    },
    end: async () => child.kill("SIGKILL") && once(child, "exit"),
  };
}

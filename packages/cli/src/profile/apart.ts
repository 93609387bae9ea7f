// Measures in a process of its own, so that a point of a sweep inherits no memory and no warm code from the one before.
import { fork } from "node:child_process";
import { SteerbeamError } from "@steerbeam/metrics";
import { labelOf } from "./flags.js";
import type { measure, Tell } from "./measure.js";

export type Order = Parameters<typeof measure> extends [...infer Values, Tell] ? Values : never;

/** An error is sent as its fields, because cloning one drops its code. */
export type Reply =
  | { readonly told: Parameters<Tell> }
  | { readonly result: Awaited<ReturnType<typeof measure>> }
  | { readonly code: string; readonly message: string };

export const measureApart: typeof measure = (flags, point, workload, tell) =>
  new Promise((resolve, reject) => {
    const child = fork(new URL("apart-child.js", import.meta.url), {
      serialization: "advanced",
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    let last: Exclude<Reply, { told: unknown }> | undefined;
    child.on("message", (reply: Reply) => {
      if ("told" in reply) return tell(...reply.told);
      last = reply;
      child.disconnect();
    });
    child.on("error", reject);
    child.on("exit", (status, signal) => {
      const message = `The run of ${labelOf(point)} ended with ${signal ?? `status ${status}`}. Try it without --sweep.`;
      last ??= { code: "RUNTIME_FAILED", message };
      if ("result" in last) resolve(last.result);
      else reject(new SteerbeamError(last.code, last.message));
    });
    child.send([flags, point, workload] satisfies Order);
  });

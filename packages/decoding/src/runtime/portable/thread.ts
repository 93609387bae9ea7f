import { Worker } from "node:worker_threads";
import { SteerbeamError } from "@steerbeam/core-native";
import type { Call, Methods, Reply } from "./worker.js";

/** Through `dist`, so that the path holds from the sources too. */
const WORKER = new URL("../../../dist/runtime/portable/worker.js", import.meta.url);

/** The caller's end of the worker. It keeps the process alive only while a call is under way. */
export class ModelThread {
  readonly #worker: Worker;
  /** Oldest first, as the replies come. */
  readonly #waiting: { resolve(result: unknown): void; reject(error: Error): void }[] = [];
  /** Why no more calls are taken. */
  #ended: Error | undefined;
  #disposal: Promise<void> | undefined;

  constructor() {
    // ONNX Runtime reads this as it loads. Otherwise it reports usage to Microsoft.
    process.env.ORT_DISABLE_TELEMETRY ??= "1";
    // The parent's flags, such as --input-type, are for its own script.
    this.#worker = new Worker(WORKER, { execArgv: [] });
    this.#worker.on("message", (reply: Reply) => this.#settle(reply));
    this.#worker.on("error", (cause) => this.#fail(cause.message));
    this.#worker.on("exit", (status) => this.#fail(`it ended with status ${status}`));
    this.#worker.unref();
  }

  call<Name extends keyof Methods>(
    method: Name,
    ...values: Parameters<Methods[Name]>
  ): Promise<Awaited<ReturnType<Methods[Name]>>> {
    if (this.#ended) return Promise.reject(this.#ended);
    return new Promise((resolve, reject) => {
      this.#worker.postMessage({ method, values } satisfies Call);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#worker.ref();
    });
  }

  /** Lets the calls already made finish, then frees the model and ends the thread. */
  dispose(): Promise<void> {
    this.#disposal ??= this.#end();
    return this.#disposal;
  }

  async #end(): Promise<void> {
    // A thread that has failed has nothing left to free.
    const freed = this.call("dispose").catch(() => {});
    this.#ended ??= new SteerbeamError("DISPOSED", "The model was disposed of. Load it again to use it.");
    await freed;
    this.#worker.ref();
    await this.#worker.terminate();
  }

  #settle(reply: Reply): void {
    const caller = this.#waiting.shift();
    if (this.#waiting.length === 0) this.#worker.unref();
    if ("result" in reply) caller?.resolve(reply.result);
    else caller?.reject(new SteerbeamError(reply.code, reply.message));
  }

  #fail(reason: string): void {
    const error = new SteerbeamError("RUNTIME_FAILED", `The model's thread stopped: ${reason}. Load the model again.`);
    this.#ended ??= error;
    for (const { reject } of this.#waiting.splice(0)) reject(error);
  }
}

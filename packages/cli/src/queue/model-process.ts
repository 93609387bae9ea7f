// A model in a process of its own. A crash there leaves the worker standing, and no step can delay the renewal of a lock.
import { type ChildProcess, fork } from "node:child_process";
import { SteerbeamError } from "@steerbeam/metrics";
import type { GenerationFlags } from "../generate/flags.js";
import type { Reply } from "./protocol.js";

export interface ToChild {
  readonly id: number;
  readonly task: unknown;
}

export type FromChild =
  | { readonly loaded: true }
  | { readonly loaded: false; readonly error: { readonly code: string; readonly message: string } }
  | { readonly id: number; readonly reply: Reply };

export class ModelProcess {
  /** How the process ended, once it has. */
  ended: string | undefined;
  /** Rejects if the model cannot be loaded. */
  readonly loaded: Promise<void>;
  readonly #child: ChildProcess;
  readonly #asked = new Map<number, (reply: Reply | undefined) => void>();
  #count = 0;

  constructor(flags: GenerationFlags) {
    const child = fork(new URL("./model-child.js", import.meta.url), [JSON.stringify(flags)]);
    this.#child = child;
    this.loaded = new Promise((resolve, reject) => {
      const end = (how: string) => {
        this.ended ??= how;
        reject(new SteerbeamError("WORKER_FAILED", `The model's process ended (${how}) while it loaded.`));
        for (const answer of this.#asked.values()) answer(undefined);
      };
      child.on("exit", (status, signal) => end(signal ?? `status ${status}`));
      child.on("error", ({ message }) => end(message));
      child.on("message", (message: FromChild) => {
        if ("id" in message) this.#asked.get(message.id)?.(message.reply);
        else if (message.loaded) resolve();
        else reject(new SteerbeamError(message.error.code, message.error.message));
      });
    });
  }

  /** Gives `undefined` if the process ends first. */
  async run(task: unknown): Promise<Reply | undefined> {
    if (this.ended) return undefined;
    const id = this.#count++;
    const reply = new Promise<Reply | undefined>((resolve) => this.#asked.set(id, resolve));
    // A message that cannot be sent is followed by the exit.
    this.#child.send({ id, task } satisfies ToChild, () => {});
    return reply.finally(() => this.#asked.delete(id));
  }

  stop(): void {
    this.#child.kill("SIGKILL");
  }
}

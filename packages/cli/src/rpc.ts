// Runs a module in a child process, and calls its exports through birpc. This file is also the child's entry point.
import { type ChildProcess, fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { SteerbeamError } from "@steerbeam/metrics";
import { type BirpcReturn, createBirpc } from "birpc";

const ENTRY = fileURLToPath(import.meta.url);

type Hook = (request: unknown, send: () => Promise<unknown>) => Promise<void>;

function connect<Remote extends object>(
  peer: ChildProcess | NodeJS.Process,
  exported: Record<string, unknown>,
  onRequest?: Hook,
) {
  return createBirpc<Remote>(exported, {
    // A message that cannot be sent is followed by the process's exit.
    post: (message) => (peer as ChildProcess).send(message, () => {}),
    on: (listener) => peer.on("message", listener),
    // Cloning an error drops its class and its code.
    serialize: (message) => (message.e instanceof SteerbeamError ? { ...message, code: message.e.code } : message),
    deserialize: ({ code, ...message }) =>
      code ? { ...message, e: new SteerbeamError(code, message.e.message) } : message,
    onRequest,
    timeout: -1,
  });
}

export class Child<Module extends object> {
  /** The signal or status with which the process ended, once it has. */
  ended: string | undefined;
  readonly call: BirpcReturn<Module>;
  readonly #process: ChildProcess;
  #calls = 0;

  /** Calls that are under way when the process ends reject with the error that `onEnd` makes. */
  constructor(module: URL, onEnd: (how: string) => Error, streams: { stdin?: number; stderr?: "ignore" } = {}) {
    this.#process = fork(ENTRY, [module.href], {
      serialization: "advanced",
      stdio: [streams.stdin ?? "ignore", "ignore", streams.stderr ?? "inherit", "ipc"],
    });
    this.call = connect<Module>(this.#process, {}, async (_, send) => {
      this.#count(1);
      await send().finally(() => this.#count(-1));
    });
    const end = (how: string) => {
      this.ended ??= how;
      this.call.$close(onEnd(how));
    };
    this.#process.on("exit", (status, signal) => end(signal ?? `status ${status}`));
    this.#process.on("error", ({ message }) => end(message));
  }

  stop(): void {
    this.#process.kill("SIGKILL");
  }

  /** An idle child does not keep this process alive, so a reader that is abandoned midway cannot hang a command. */
  #count(change: number): void {
    this.#calls += change;
    for (const handle of [this.#process, this.#process.channel]) handle?.[this.#calls > 0 ? "ref" : "unref"]();
  }
}

if (process.argv[1] === ENTRY) {
  process.on("disconnect", () => process.exit());
  connect(process, await import(process.argv[2]!));
}

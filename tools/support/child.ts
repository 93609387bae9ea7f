// A child process that answers in JSON Lines. It may be Python, or the `steerbeam` command, as well as one of our scripts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { jsonLines } from "./rows.ts";

export interface Child {
  /** Writes a line for each. */
  send(...requests: unknown[]): void;
  /** The next line that it printed. */
  receive<Reply>(): Promise<Reply>;
  ask<Reply>(request: unknown): Promise<Reply>;
  stop(): Promise<void>;
}

interface ChildOptions {
  readonly env?: NodeJS.ProcessEnv;
  /** Whether to drop its stderr. */
  readonly quiet?: boolean;
}

/** `name` is for the error if the child stops early. */
export function startChild(
  name: string,
  program: string,
  args: readonly string[],
  { env, quiet }: ChildOptions = {},
): Child {
  const child = spawn(program, args, {
    stdio: ["pipe", "pipe", quiet ? "ignore" : "inherit"],
    env: { ...process.env, ...env },
  });
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  // `receive` reports a child that has gone.
  child.stdin.on("error", () => {});
  const send = (...requests: unknown[]) => void child.stdin.write(jsonLines(requests));
  async function receive<Reply>(): Promise<Reply> {
    const line = await lines.next();
    if (line.done) throw new Error(`${name} stopped before it answered.`);
    return JSON.parse(line.value) as Reply;
  }
  return {
    send,
    receive,
    ask(request) {
      send(request);
      return receive();
    },
    async stop() {
      child.stdin.end();
      await exited;
    },
  };
}

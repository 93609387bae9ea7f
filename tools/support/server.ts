// `steerbeam serve` as a process.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { CLI } from "./paths.ts";

export interface RunningServer extends AsyncDisposable {
  /** It ends in /v1. */
  readonly url: string;
  readonly process: ChildProcess;
}

export function running(url: string, child: ChildProcess): RunningServer {
  const ended = once(child, "close");
  return {
    url,
    process: child,
    async [Symbol.asyncDispose]() {
      child.kill();
      await ended;
    },
  };
}

export async function startServer(model: string, flags: readonly string[]): Promise<RunningServer> {
  const args = [CLI, "serve", "--model", model, "--port", "0", ...flags];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => {
    log = `${log}${text}`.slice(-2000);
  });
  for await (const url of createInterface({ input: child.stdout })) return running(url, child);
  throw new Error(`The server did not start: ${log}`);
}

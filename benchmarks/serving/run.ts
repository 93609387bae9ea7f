// Prints the table of docs/serving.md: `steerbeam serve` and llama.cpp's server in turn, through OpenAI's client.
//
//   npm run bench:serving -- [--llama-server PROGRAM] [--rounds N] [--threads N] [--work DIR]
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { freePort, until } from "../../packages/cli/test/datasets/support.mjs";
import { DEFAULT_THREADS, numberFlag, withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { type RunningServer, running, startServer } from "../../tools/support/server.ts";
import { median } from "../../tools/support/statistics.ts";
import { markdownTable } from "../../tools/support/table.ts";
import { convertOnce } from "../support/gguf.ts";
import { CLIENTS, type Figures, measure } from "./workloads.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

const { values: flags } = parseArgs({
  options: {
    "llama-server": withDefault("llama-server"),
    rounds: withDefault(3),
    threads: withDefault(DEFAULT_THREADS),
    work: withDefault("build/serving"),
  },
});

async function startPeer(): Promise<RunningServer> {
  const file = convertOnce(MODEL, join(flags.work, "model-q8_0.gguf"), "Q8_0");
  const port = await freePort();
  const settings = {
    model: file,
    host: "127.0.0.1",
    port,
    threads: flags.threads,
    parallel: CLIENTS,
    "ctx-size": CLIENTS * 4608,
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = running(`http://127.0.0.1:${port}/v1`, spawn(flags["llama-server"], args, { stdio: "ignore" }));
  await until(
    () =>
      fetch(new URL("/health", server.url)).then(
        ({ ok }) => ok,
        () => false,
      ),
    "llama-server",
  );
  return server;
}

const SERVERS = { Steerbeam: () => startServer(MODEL, ["--threads", flags.threads]), "llama.cpp": startPeer };
const rounds = new Map<string, Figures[]>();
for (let round = 0; round < numberFlag("rounds", flags.rounds); round++) {
  for (const [name, start] of Object.entries(SERVERS)) {
    await using server = await start();
    await sleep(500);
    rounds.set(name, [...(rounds.get(name) ?? []), await measure(server.url)]);
  }
}

console.log(`${describeMachine()}, ${flags.threads} threads\n`);
const names = Object.keys(rounds.get("Steerbeam")![0]!);
const cell = (all: Figures[], name: string) => median(all.map((each) => each[name]!)).toFixed(1);
console.log(
  markdownTable(
    names.map((name) => ({
      figure: name,
      ...Object.fromEntries([...rounds].map(([server, all]) => [server, cell(all, name)])),
    })),
  ),
);

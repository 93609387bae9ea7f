// Sends mixed requests to the tiny test models, with aborts and errors among them, and watches memory.
//
//   npm run soak -- --minutes 60 [--duty 0.1] [--seed 0]
//
// --duty is the share of one core to use. The exit status is 1 if a request goes wrong or memory does not level off.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import pMap from "p-map";
import { markdownTable } from "../../benchmarks/support/table.mjs";
import { shuffled } from "../../packages/decoding/dist/heads/split.js";
import { sample, trends } from "./memory.mjs";
import { loadModels } from "./models.mjs";
import { requestsOn } from "./requests.mjs";

const CONCURRENCY = 8;
const MOST_SAMPLES = 120;

const number = (fallback) => ({ type: "string", default: String(fallback) });
const { values } = parseArgs({ options: { minutes: number(60), duty: number(Infinity), seed: number(0) } });
const [minutes, duty, seed] = [values.minutes, values.duty, values.seed].map(Number);
if (!(minutes > 0 && duty > 0 && Number.isInteger(seed))) {
  throw new Error("--minutes and --duty take numbers above 0, and --seed a whole number.");
}

const cache = mkdtempSync(join(tmpdir(), "steerbeam-soak-"));
process.env.STEERBEAM_CACHE = cache;
process.on("exit", () => rmSync(cache, { recursive: true }));

const requests = requestsOn(await loadModels(), seed);
const round = Object.entries(requests).flatMap(([name, [weight]]) => Array(weight).fill(name));

const [start, cpuAtStart] = [performance.now(), process.cpuUsage()];
const elapsedMs = () => performance.now() - start;
function cpuMs() {
  const { user, system } = process.cpuUsage(cpuAtStart);
  return (user + system) / 1000;
}

const samples = [];
let rounds = 0;
while (elapsedMs() < minutes * 60_000) {
  const send = (name) =>
    requests[name][1]().catch((cause) => {
      throw new Error(`A request of the kind "${name}" went wrong in round ${rounds}.`, { cause });
    });
  await pMap(shuffled(round, seed + rounds), send, { concurrency: CONCURRENCY });
  rounds++;
  if (samples.length < (MOST_SAMPLES * elapsedMs()) / (minutes * 60_000)) {
    samples.push(await sample());
    const figures = Object.entries(samples.at(-1)).map(([figure, value]) => `${figure} ${+value.toFixed(1)}`);
    console.error(`${Math.round(elapsedMs() / 1000)} s, ${rounds * round.length} requests: ${figures.join(", ")}`);
  }
  await setTimeout(Math.max(0, cpuMs() / duty - elapsedMs()));
}

const found = trends(samples);
const rows = found.map(({ figure, quarters, rise, allowed, level }) => ({
  "MB or count": figure,
  "median of each quarter": quarters.map((value) => +value.toFixed(1)).join(", "),
  rise: +rise.toFixed(1),
  allowed,
  verdict: level ? "level" : "RISING",
}));
console.log(`${rounds * round.length} requests in ${minutes} minutes, with ${Math.round(cpuMs() / 1000)} s of CPU.\n`);
console.log(markdownTable(rows));
process.exitCode = found.every(({ level }) => level) ? 0 : 1;

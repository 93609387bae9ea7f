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
import { Random } from "../fuzz/random.ts";
import { numberFlag, withDefault } from "../support/flags.ts";
import { markdownTable } from "../support/table.ts";
import { cpuSeconds } from "../support/usage.ts";
import { type Sample, sample, trends } from "./memory.ts";
import { loadModels } from "./models.ts";
import { requestsOn } from "./requests.ts";

const CONCURRENCY = 8;
const MOST_SAMPLES = 120;

const { values: flags } = parseArgs({
  options: { minutes: withDefault(60), duty: withDefault(Infinity), seed: withDefault(0) },
});
const [minutes, duty] = [numberFlag("minutes", flags.minutes, 0.01), numberFlag("duty", flags.duty, 0.01)];
const random = new Random(numberFlag("seed", flags.seed, 0));

const cache = mkdtempSync(join(tmpdir(), "steerbeam-soak-"));
process.env.STEERBEAM_CACHE = cache;
process.on("exit", () => rmSync(cache, { recursive: true }));

const requests = Object.entries(requestsOn(await loadModels(), random));
const round = requests.flatMap(([name, [weight, send]]) => Array.from({ length: weight }, () => ({ name, send })));

const [start, cpuAtStart] = [performance.now(), cpuSeconds()];
const elapsedMs = () => performance.now() - start;
const cpuMs = () => 1000 * (cpuSeconds() - cpuAtStart);

const samples: Sample[] = [];
let rounds = 0;
while (elapsedMs() < minutes * 60_000) {
  const attempt = ({ name, send }: (typeof round)[number]) =>
    send().catch((cause: unknown) => {
      throw new Error(`A request of the kind "${name}" went wrong in round ${rounds}.`, { cause });
    });
  await pMap(random.shuffled(round), attempt, { concurrency: CONCURRENCY });
  rounds++;
  if (samples.length < (MOST_SAMPLES * elapsedMs()) / (minutes * 60_000)) {
    samples.push(await sample());
    const figures = Object.entries(samples.at(-1)!).map(([figure, value]) => `${figure} ${+value.toFixed(1)}`);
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

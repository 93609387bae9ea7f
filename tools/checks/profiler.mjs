// Checks the profiler against clocks that are not its own, on plain, phrase and plan runs. Run it on an idle machine.
//
//   node tools/checks/profiler.mjs [--model google-t5/t5-small] [--template "summarize: {source}"]
//
// cover      the phases' share of the wall time: at least 95%, and never over 100%
// agreement  its tokens a second over those of `generate`, timed through pipes: within 5%
// cost       a run with a listener over one without, in pairs: under 2%
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { loadGenerator, loadGuide } from "@steerbeam/decoding";
import { describeMachine } from "../../benchmarks/support/machine.mjs";
import { readRows } from "../../benchmarks/support/rows.mjs";
import { markdownTable } from "../../benchmarks/support/table.mjs";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const CLI = inRepository("packages/cli/dist/index.js");
const GUIDE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";
const NEW_TOKENS = 40;
/** The two commands take turns, so that a drift in the machine's speed falls on both. */
const TURNS = 7;
const PAIRS_MS = 40_000;

const string = (fallback) => ({ type: "string", default: fallback });
const { model, template } = parseArgs({
  options: { model: string("google-t5/t5-small"), template: string("summarize: {source}") },
}).values;

const sources = readRows(inRepository("examples/articles.jsonl")).map(({ source }) =>
  template.replace("{source}", () => source),
);
const RUNS = [
  { name: "plain", repeats: 4, rows: sources.map((source) => ({ source })) },
  { name: "phrases", repeats: 4, rows: [{ source: sources[0], require: ["harbour", "Ines Okafor"] }] },
  { name: "plan", repeats: 2, rows: [{ source: sources[0], structure: ["NEGATIVE"] }] },
];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const median = (values) => {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
};
const speedOf = ({ tokens, wallMs }) => (1000 * tokens) / wallMs;
const linesOf = ({ rows }) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

function flagsOf({ rows }) {
  const guide = rows[0].structure ? ["--guide", GUIDE] : [];
  return ["--model", model, "--input", "-", "--json", "--max-new-tokens", `${NEW_TOKENS}`, ...guide];
}

function profiled(run) {
  const argv = [CLI, "profile", ...flagsOf(run), "--no-operators", "--repeats", `${run.repeats}`];
  return JSON.parse(execFileSync(process.execPath, argv, { input: linesOf(run), stdio: "pipe" })).samples;
}

/** From writing the rows to reading the last result. The first round takes the load and the warm-up. */
async function timedFromOutside(run) {
  const child = spawn(process.execPath, [CLI, "generate", ...flagsOf(run)], { stdio: ["pipe", "pipe", "ignore"] });
  const results = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const samples = [];
  for (let round = 0; round <= run.repeats; round++) {
    const start = performance.now();
    child.stdin.write(linesOf(run));
    let tokens = 0;
    for (const _ of run.rows) tokens += JSON.parse((await results.next()).value).tokens;
    samples.push({ tokens, wallMs: performance.now() - start });
  }
  child.stdin.end();
  await once(child, "exit");
  return samples.slice(1);
}

async function costsOfListening({ rows }) {
  const events = [];
  const silent = await loadGenerator(model);
  const heard = await loadGenerator(model, { onProfile: (event) => events.push(event) });
  const { source, require, structure: plan } = rows[0];
  const guide = plan && (await loadGuide(GUIDE));
  const options = { require, structure: plan && { plan, guide }, maxNewTokens: NEW_TOKENS };
  const times = new Map();
  const costs = [];
  for (const end = performance.now() + PAIRS_MS; costs.length < 4 || performance.now() < end; events.length = 0) {
    for (const generator of costs.length % 2 ? [silent, heard] : [heard, silent]) {
      const start = performance.now();
      await generator.generate(source, options);
      times.set(generator, performance.now() - start);
    }
    costs.push(times.get(heard) / times.get(silent) - 1);
  }
  await Promise.all([silent, heard, guide].map((each) => each?.dispose()));
  return costs.slice(1).sort((a, b) => a - b);
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;

async function check(run) {
  const [inside, outside] = [[], []];
  for (let turn = 0; turn < TURNS; turn++) {
    inside.push(...profiled(run));
    outside.push(...(await timedFromOutside(run)));
  }
  const covers = inside.map(({ phases, wallMs }) => sum(Object.values(phases)) / wallMs);
  const [own, seen] = [inside, outside].map((samples) => median(samples.map(speedOf)));
  const costs = await costsOfListening(run);
  const [least, most, cost] = [Math.min(...covers), Math.max(...covers), median(costs)];
  // The 95% interval of a median, by the sign test.
  const tail = Math.max(0, Math.floor(costs.length / 2 - 0.98 * Math.sqrt(costs.length)) - 1);
  const holds = least >= 0.95 && most <= 1 && Math.abs(own / seen - 1) <= 0.05 && cost < 0.02;
  if (!holds) process.exitCode = 1;
  return {
    run: run.name,
    "phases cover": `${percent(least)} to ${percent(most)}`,
    "`profile`, tokens/s": own.toFixed(1),
    "`generate`, tokens/s": seen.toFixed(1),
    difference: percent(own / seen - 1),
    "cost of listening": `${percent(cost)} (${percent(costs[tail])} to ${percent(costs.at(-1 - tail))})`,
    holds: holds ? "yes" : "NO",
  };
}

const rows = [];
for (const run of RUNS) rows.push(await check(run));
console.log(`${model}; ${describeMachine()}\n\n${markdownTable(rows)}`);

// Checks the profiler against clocks that are not its own, on plain, phrase and plan runs. Run it on an idle machine.
//
//   npx tsx tools/checks/profiler.ts [--model google-t5/t5-small] [--template "summarize: {source}"]
//
// cover      the phases' share of the wall time: at least 95%, and never over 100%
// agreement  its tokens a second over those of `generate`, timed through pipes: within 5%
// cost       a run with a listener over one without, in pairs: under 2%
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { loadGenerator, loadGuide, type ProfileEvent, type TextGenerator } from "@steerbeam/decoding";
import { startChild } from "../support/child.ts";
import { SENTIMENT_GUIDE } from "../support/controls.ts";
import { withDefault } from "../support/flags.ts";
import { describeMachine } from "../support/machine.ts";
import { CLI, inRoot } from "../support/paths.ts";
import { jsonLines, Pair, readRows } from "../support/rows.ts";
import { median, sum } from "../support/statistics.ts";
import { markdownTable, percent, type TableRow } from "../support/table.ts";

const NEW_TOKENS = 40;
/** The two commands take turns, so that a drift in the machine's speed falls on both. */
const TURNS = 7;
const PAIRS_MS = 40_000;

interface Run {
  readonly name: string;
  readonly repeats: number;
  readonly rows: readonly { source: string; require?: string[]; structure?: string[] }[];
}

interface Sample {
  readonly tokens: number;
  readonly wallMs: number;
}

interface ProfiledSample extends Sample {
  readonly phases: Record<string, number>;
}

const { model, template } = parseArgs({
  options: { model: withDefault("google-t5/t5-small"), template: withDefault("summarize: {source}") },
}).values;

const articles = readRows(inRoot("examples/articles.jsonl"), Pair).map(({ source }) => ({
  source: template.replace("{source}", () => source),
}));
const RUNS: Run[] = [
  { name: "plain", repeats: 4, rows: articles },
  { name: "phrases", repeats: 4, rows: [{ ...articles[0]!, require: ["harbour", "Ines Okafor"] }] },
  { name: "plan", repeats: 2, rows: [{ ...articles[0]!, structure: ["NEGATIVE"] }] },
];

const medianSpeed = (samples: readonly Sample[]) =>
  median(samples.map(({ tokens, wallMs }) => (1000 * tokens) / wallMs));

function flagsOf({ rows }: Run): string[] {
  const guide = rows[0]!.structure ? ["--guide", SENTIMENT_GUIDE] : [];
  return ["--model", model, "--input", "-", "--json", "--max-new-tokens", `${NEW_TOKENS}`, ...guide];
}

function profiled(run: Run): ProfiledSample[] {
  const argv = [CLI, "profile", ...flagsOf(run), "--no-operators", "--repeats", `${run.repeats}`];
  const json = execFileSync(process.execPath, argv, { input: jsonLines(run.rows), stdio: "pipe", encoding: "utf8" });
  return (JSON.parse(json) as { samples: ProfiledSample[] }).samples;
}

/** From writing the rows to reading the last result. The first round takes the load and the warm-up. */
async function timedFromOutside(run: Run): Promise<Sample[]> {
  const child = startChild("generate", process.execPath, [CLI, "generate", ...flagsOf(run)], { quiet: true });
  const samples: Sample[] = [];
  for (let round = 0; round <= run.repeats; round++) {
    const start = performance.now();
    child.send(...run.rows);
    let tokens = 0;
    for (const _ of run.rows) tokens += (await child.receive<{ tokens: number }>()).tokens;
    samples.push({ tokens, wallMs: performance.now() - start });
  }
  await child.stop();
  return samples.slice(1);
}

/** The share of time that a listener adds, in each pair of calls, in ascending order. */
async function listenerOverheads({ rows }: Run): Promise<number[]> {
  const events: ProfileEvent[] = [];
  const { source, require, structure: plan } = rows[0]!;
  await using plain = await loadGenerator(model);
  await using listening = await loadGenerator(model, { onProfile: (event) => events.push(event) });
  await using guide = plan && (await loadGuide(SENTIMENT_GUIDE));
  const options = { require, structure: plan && guide && { plan, guide }, maxNewTokens: NEW_TOKENS };
  const times = new Map<TextGenerator, number>();
  const overheads: number[] = [];
  for (const end = performance.now() + PAIRS_MS; overheads.length < 4 || performance.now() < end; events.length = 0) {
    for (const generator of overheads.length % 2 ? [plain, listening] : [listening, plain]) {
      const start = performance.now();
      await generator.generate(source, options);
      times.set(generator, performance.now() - start);
    }
    overheads.push(times.get(listening)! / times.get(plain)! - 1);
  }
  return overheads.slice(1).sort((a, b) => a - b);
}

async function check(run: Run): Promise<TableRow> {
  const inside: ProfiledSample[] = [];
  const outside: Sample[] = [];
  for (let turn = 0; turn < TURNS; turn++) {
    inside.push(...profiled(run));
    outside.push(...(await timedFromOutside(run)));
  }
  const covers = inside.map(({ phases, wallMs }) => sum(Object.values(phases)) / wallMs);
  const [own, seen] = [medianSpeed(inside), medianSpeed(outside)];
  const costs = await listenerOverheads(run);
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
    "cost of listening": `${percent(cost)} (${percent(costs[tail]!)} to ${percent(costs.at(-1 - tail)!)})`,
    holds: holds ? "yes" : "NO",
  };
}

const rows: TableRow[] = [];
for (const run of RUNS) rows.push(await check(run));
console.log(`${model}; ${describeMachine()}\n\n${markdownTable(rows)}`);

// Times the metrics against their peers, from strings to scores, and prints Markdown tables.
// Usage: npm run bench:metrics -- [--only REGEX] [--data DIR] [--summaries FILE] [--sentences FILE]
import { parseArgs } from "node:util";
import { bleu, chrf, editDistance, rouge, type TextItem, ter } from "@steerbeam/metrics";
import { distance } from "fastest-levenshtein";
import { startChild } from "../../tools/support/child.ts";
import { withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { inRoot } from "../../tools/support/paths.ts";
import { pythonFor } from "../../tools/support/python.ts";
import { mean } from "../../tools/support/statistics.ts";
import { markdownTable, type TableRow } from "../../tools/support/table.ts";
import { crossed, loadPairs, type TextPair, windows } from "./pairs.ts";

const { values: flags } = parseArgs({
  options: {
    only: withDefault(""),
    data: withDefault("data"),
    summaries: { type: "string" },
    sentences: { type: "string" },
  },
});

/** The two sides take turns for at least this long. */
const COMPARISON_MS = 1500;
const MIN_ROUNDS = 5;
const EDIT_LENGTHS = [32, 64, 128, 256, 512, 1024];

const OURS = {
  // ROUGE's peers make a result object for each pair, so we do too. The others make only numbers.
  async ROUGE(items, threads) {
    const results: number[] = [];
    await rouge.corpus(items, { stem: true, threads, onItem: (result) => results.push(result.rougeLsum.f1) });
    return mean(results);
  },
  BLEU: async (items, threads) => (await bleu.corpus(items, { threads })).score,
  chrF: async (items, threads) => (await chrf.corpus(items, { threads })).score,
  TER: async (items, threads) => (await ter.corpus(items, { threads })).score,
  "edit distance": async (items, threads) => (await editDistance.corpus(items, { threads })).distance,
} satisfies Record<string, (items: TextItem[], threads: number) => Promise<number>>;

type MetricName = keyof typeof OURS;

interface Timed {
  readonly seconds: number;
  /** The score, on which both sides must agree. */
  readonly value: number;
}

type Side = () => Promise<Timed>;

const python = startChild("peers.py", pythonFor("benchmarks/metrics"), [inRoot("benchmarks/metrics/peers.py")]);

async function timed(work: () => number | Promise<number>): Promise<Timed> {
  const start = performance.now();
  const value = await work();
  return { seconds: (performance.now() - start) / 1000, value };
}

function ours(metric: MetricName, pairs: readonly TextPair[], threads: number): Side {
  const items = pairs.map(([candidate, reference]) => ({ candidate, references: [reference] }));
  return () => timed(() => OURS[metric](items, threads));
}

function theirs(peer: string, pairs: readonly TextPair[]): Side {
  if (peer !== "fastest-levenshtein") return () => python.ask<Timed>({ peer, pairs });
  return () => timed(() => pairs.reduce((sum, pair) => sum + distance(pair[0], pair[1]), 0) / pairs.length);
}

/** A fast side runs several times in a turn, so that it is as well warmed as a slow one. Its fastest run counts. */
async function fastestIn(turnMs: number, side: Side): Promise<Timed> {
  const end = performance.now() + turnMs;
  let best = await side();
  while (performance.now() < end) {
    const run = await side();
    if (run.seconds < best.seconds) best = run;
  }
  return best;
}

/** Both sides' seconds in the round with the median ratio: a shared machine drifts, so only adjacent runs compare. */
async function compare(name: string, first: Side, second: Side, { turnMs = 100, leastRounds = MIN_ROUNDS } = {}) {
  const rounds: [number, number][] = [];
  for (const end = performance.now() + COMPARISON_MS; rounds.length < leastRounds || performance.now() < end; ) {
    const [a, b] = [await fastestIn(turnMs, first), await fastestIn(turnMs, second)];
    if (!(Math.abs(a.value - b.value) < 1e-6))
      throw new Error(`${name}: the scores differ, ${a.value} and ${b.value}.`);
    rounds.push([a.seconds, b.seconds]);
  }
  return rounds.sort((a, b) => a[0] / a[1] - b[0] / b[1])[rounds.length >> 1]!;
}

const texts = loadPairs(flags);
const wanted = (name: string) => new RegExp(flags.only, "i").test(name);
const rounded = (value: number) => Number(value.toPrecision(3)).toLocaleString("en-US");
const perPair = (seconds: number, pairs: readonly TextPair[]) => rounded((1e6 * seconds) / pairs.length);

interface Comparison {
  readonly metric: MetricName;
  readonly input: string;
  readonly pairs: readonly TextPair[];
  readonly peer: string;
}

const comparisons = Object.entries(texts).flatMap(([input, { pairs }]): Comparison[] => [
  { metric: "ROUGE", input, pairs, peer: "rouge-score" },
  { metric: "ROUGE", input, pairs, peer: "rouge-score-rs" },
  { metric: "BLEU", input, pairs, peer: "sacrebleu BLEU" },
  { metric: "BLEU", input, pairs, peer: "bleuscore" },
  { metric: "chrF", input, pairs, peer: "sacrebleu chrF" },
]);
// sacreBLEU would take minutes on the summaries.
comparisons.push({ metric: "TER", input: "sentences", pairs: texts.sentences.pairs, peer: "sacrebleu TER" });
for (const length of EDIT_LENGTHS) {
  const pairs = windows(texts.summaries.pairs, length, 2 ** 19 / length);
  for (const peer of ["fastest-levenshtein", "rapidfuzz"]) {
    comparisons.push({ metric: "edit distance", input: `${length} characters`, pairs, peer });
  }
}

const peerRows: TableRow[] = [];
for (const { metric, input, pairs, peer } of comparisons) {
  const name = `${metric}, ${input}, ${peer}`;
  if (!wanted(name)) continue;
  const [own, other] = await compare(name, ours(metric, pairs, 1), theirs(peer, pairs));
  peerRows.push({
    metric,
    input,
    peer: peer.split(" ")[0],
    "peer, µs a pair": perPair(other, pairs),
    "ours, µs a pair": perPair(own, pairs),
    ratio: `${rounded(other / own)}×`,
  });
}
await python.stop();

const threadRows: TableRow[] = [];
for (const metric of ["ROUGE", "BLEU", "chrF", "edit distance"] as const) {
  for (const input of ["summaries", "sentences"] as const) {
    const name = `${metric}, ${input}, threads`;
    if (!wanted(name)) continue;
    const pairs = crossed(texts[input].pairs, input === "summaries" ? 10_000 : 100_000);
    // Longer turns, since the system takes a moment to spread new threads over the cores.
    const [one, two] = await compare(name, ours(metric, pairs, 1), ours(metric, pairs, 2), {
      turnMs: 400,
      leastRounds: 7,
    });
    threadRows.push({
      metric,
      input,
      "1 thread, µs a pair": perPair(one, pairs),
      "2 threads, µs a pair": perPair(two, pairs),
      ratio: `${rounded(one / two)}×`,
    });
  }
}

console.log(`${describeMachine()}.`);
for (const [input, { origin, pairs }] of Object.entries(texts)) console.log(`${pairs.length} ${input}: ${origin}.`);
for (const rows of [peerRows, threadRows]) if (rows.length > 0) console.log(`\n${markdownTable(rows)}`);

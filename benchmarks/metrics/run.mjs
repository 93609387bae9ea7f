// Times the metrics against their peers, from strings to scores, and prints Markdown tables.
// Usage: npm run bench:metrics -- [--only REGEX] [--data DIR] [--summaries FILE] [--sentences FILE]
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { bleu, chrf, editDistance, rouge } from "@steerbeam/metrics";
import { distance } from "fastest-levenshtein";
import { describeMachine } from "../support/machine.mjs";
import { pythonWith } from "../support/python.mjs";
import { markdownTable } from "../support/table.mjs";
import { crossed, loadPairs, windows } from "./pairs.mjs";

const { values: flags } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    data: { type: "string", default: "data" },
    summaries: { type: "string" },
    sentences: { type: "string" },
  },
});

/** The two sides take turns for at least this long. */
const CONTEST_MS = 1500;
const MIN_ROUNDS = 5;
const EDIT_LENGTHS = [32, 64, 128, 256, 512, 1024];

const OURS = {
  // ROUGE's peers make a result object for each pair, so we do too. The others make only numbers.
  async ROUGE(items, threads) {
    const results = [];
    await rouge.corpus(items, { stem: true, threads, onItem: (result) => results.push(result.rougeLsum.f1) });
    return results.reduce((sum, f1) => sum + f1) / results.length;
  },
  BLEU: async (items, threads) => (await bleu.corpus(items, { threads })).score,
  chrF: async (items, threads) => (await chrf.corpus(items, { threads })).score,
  "edit distance": async (items, threads) => (await editDistance.corpus(items, { threads })).distance,
};

const python = spawn(
  pythonWith(new URL("requirements.txt", import.meta.url)),
  [fileURLToPath(new URL("peers.py", import.meta.url))],
  { stdio: ["pipe", "pipe", "inherit"] },
);
const replies = createInterface({ input: python.stdout })[Symbol.asyncIterator]();

async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { seconds: (performance.now() - start) / 1000, value };
}

function ours(metric, pairs, threads) {
  const items = pairs.map(([candidate, reference]) => ({ candidate, references: [reference] }));
  return () => timed(() => OURS[metric](items, threads));
}

function theirs(peer, pairs) {
  if (peer === "fastest-levenshtein") {
    return () => timed(() => pairs.reduce((sum, pair) => sum + distance(pair[0], pair[1]), 0) / pairs.length);
  }
  return async () => {
    python.stdin.write(`${JSON.stringify({ peer, pairs })}\n`);
    const { value, done } = await replies.next();
    if (done) throw new Error("The Python peers stopped. Their error is above.");
    return JSON.parse(value);
  };
}

/**
 * Both sides' seconds in the round with the median ratio: a shared machine drifts, so only neighbours in time compare.
 * A fast side runs several times a round, so that it is as well warmed as a slow one, and its best run counts.
 */
async function contest(name, sides, { turnMs = 100, leastRounds = MIN_ROUNDS } = {}) {
  const rounds = [];
  for (const end = performance.now() + CONTEST_MS; rounds.length < leastRounds || performance.now() < end; ) {
    const best = sides.map(() => Infinity);
    const values = [];
    for (const [index, side] of sides.entries()) {
      for (const turnEnd = performance.now() + turnMs; performance.now() < turnEnd; ) {
        const { seconds, value } = await side();
        best[index] = Math.min(best[index], seconds);
        values[index] = value;
      }
    }
    if (!(Math.abs(values[0] - values[1]) < 1e-6))
      throw new Error(`${name}: the scores differ, ${values.join(" and ")}.`);
    rounds.push(best);
  }
  return rounds.sort((a, b) => a[0] / a[1] - b[0] / b[1])[rounds.length >> 1];
}

const texts = loadPairs(flags);
const wanted = (name) => new RegExp(flags.only, "i").test(name);
const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en-US");
const perPair = (seconds, pairs) => rounded((1e6 * seconds) / pairs.length);

const contests = Object.entries(texts).flatMap(([input, { pairs }]) => [
  { metric: "ROUGE", input, pairs, peer: "rouge-score" },
  { metric: "ROUGE", input, pairs, peer: "rouge-score-rs" },
  { metric: "BLEU", input, pairs, peer: "sacrebleu BLEU" },
  { metric: "BLEU", input, pairs, peer: "bleuscore" },
  { metric: "chrF", input, pairs, peer: "sacrebleu chrF" },
]);
for (const length of EDIT_LENGTHS) {
  const pairs = windows(texts.summaries.pairs, length, 2 ** 19 / length);
  for (const peer of ["fastest-levenshtein", "rapidfuzz"]) {
    contests.push({ metric: "edit distance", input: `${length} characters`, pairs, peer });
  }
}

const peerRows = [];
for (const { metric, input, pairs, peer } of contests) {
  const name = `${metric}, ${input}, ${peer}`;
  if (!wanted(name)) continue;
  const [own, other] = await contest(name, [ours(metric, pairs, 1), theirs(peer, pairs)]);
  peerRows.push({
    metric,
    input,
    peer: peer.split(" ")[0],
    "peer, µs a pair": perPair(other, pairs),
    "ours, µs a pair": perPair(own, pairs),
    ratio: `${rounded(other / own)}×`,
  });
}
python.stdin.end();

const threadRows = [];
for (const metric of Object.keys(OURS)) {
  for (const [input, count] of Object.entries({ summaries: 10_000, sentences: 100_000 })) {
    const name = `${metric}, ${input}, threads`;
    if (!wanted(name)) continue;
    const pairs = crossed(texts[input].pairs, count);
    // Longer turns, since the system takes a moment to spread new threads over the cores.
    const [one, two] = await contest(name, [ours(metric, pairs, 1), ours(metric, pairs, 2)], {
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

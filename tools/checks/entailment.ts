// How far int8 (or fp16) moves an NLI checkpoint's probabilities from those of fp32, and the time that a pair takes.
//
//   npx tsx tools/checks/entailment.ts --data FILE.jsonl [--count N] [--threads N] [--precision int8|fp16] MODEL...
//
// A row's `source` is the premise, and the first sentence of its `reference` is the hypothesis. Pairs are cut to 64, 128
// and 256 tokens in turn, and run one at a time.
import { parseArgs } from "node:util";
import type { Precision } from "@steerbeam/decoding";
import { loadEncoderEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { DEFAULT_THREADS, numberFlag, oneOf, usageError, withDefault } from "../support/flags.ts";
import { describeMachine } from "../support/machine.ts";
import { Pair, readRows } from "../support/rows.ts";
import { mean, median, sum } from "../support/statistics.ts";
import { markdownTable, type TableRow } from "../support/table.ts";

const LENGTHS = [64, 128, 256];

const { values: flags, positionals: models } = parseArgs({
  allowPositionals: true,
  options: {
    data: { type: "string" },
    precision: withDefault("int8"),
    count: withDefault(60),
    threads: withDefault(DEFAULT_THREADS),
  },
});
const reduced = oneOf(flags.precision, ["int8", "fp16"]);
const [count, threads] = [numberFlag("count", flags.count, LENGTHS.length), numberFlag("threads", flags.threads)];
const rows = readRows(flags.data ?? usageError("Name a file of sources and references with --data."), Pair, count);

function softmax(logits: Float32Array): number[] {
  const weights = Array.from(logits, (logit) => Math.exp(logit - Math.max(...logits)));
  return weights.map((weight) => weight / sum(weights));
}

/** Each pair's probabilities, and the median milliseconds at each length. */
async function classify(model: string, precision: Precision) {
  const checkpoint = await resolveCheckpoint(model);
  const tokenizer = await checkpoint.loadTokenizer();
  const engine = await loadEncoderEngine(checkpoint, { kind: "sequence" }, { precision, threads, device: "cpu" });
  const probabilities: number[][] = [];
  const times = LENGTHS.map((): number[] => []);
  for (const [index, { source, reference }] of rows.entries()) {
    const turn = index % LENGTHS.length;
    const pair = reference.split(/(?<=[.!?])\s/)[0];
    const encoding = await tokenizer.encode(source, { pair, maxTokens: LENGTHS[turn] });
    const start = performance.now();
    const [logits] = await engine.run([encoding]);
    times[turn]!.push(performance.now() - start);
    probabilities.push(softmax(logits!));
  }
  await engine.dispose();
  return { probabilities, times: times.map((each) => median(each).toFixed(0)).join(" / ") };
}

const best = (probabilities: number[]) => probabilities.indexOf(Math.max(...probabilities));

const table: TableRow[] = [];
for (const model of models) {
  const [exact, rounded] = [await classify(model, "fp32"), await classify(model, reduced)];
  const pairs = exact.probabilities.map((each, index) => [each, rounded.probabilities[index]!] as const);
  const changes = pairs.map(([a, b]) => Math.max(...a.map((probability, label) => Math.abs(probability - b[label]!))));
  table.push({
    model,
    "same label": `${pairs.filter(([a, b]) => best(a) === best(b)).length} of ${pairs.length}`,
    "mean change": mean(changes).toFixed(4),
    "largest change": Math.max(...changes).toFixed(3),
    "fp32 ms": exact.times,
    [`${reduced} ms`]: rounded.times,
  });
}
console.log(`${describeMachine()}. Times are for ${LENGTHS.join(" / ")} tokens.\n\n${markdownTable(table)}`);

// How often the top token in int8 (or fp16) is that of fp32, under teacher forcing. Fails below 97%.
//
//   npx tsx tools/checks/int8.ts [--count N] [--threads N] [--precision int8|fp16] REFERENCE.jsonl...
//
// The files come from tools/reference/make_generations.py. Each source is taken once, with its last output.
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { packQueries, unpackAnswers } from "@steerbeam/core-native";
import type { Precision } from "@steerbeam/decoding";
import { loadGeneratorEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { numberFlag, oneOf, withDefault } from "../support/flags.ts";
import { markdownTable, percent, type TableRow } from "../support/table.ts";
import { type Reference, readReferences } from "./references.ts";

const LEAST_AGREEMENT = 0.97;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { precision: withDefault("int8"), count: withDefault(50), threads: withDefault(availableParallelism()) },
});
const reduced = oneOf(flags.precision, ["int8", "fp16"]);
const [count, threads] = [numberFlag("count", flags.count), numberFlag("threads", flags.threads)];

/** The model's top token at each position of each row's output. */
async function topTokens(model: string, precision: Precision, rows: readonly Reference[]): Promise<number[]> {
  const checkpoint = await resolveCheckpoint(model);
  const tokenizer = await checkpoint.loadTokenizer();
  const engine = await loadGeneratorEngine(checkpoint, { precision, threads, device: "cpu" });
  const { kind, maxSourceTokens, maxPositions } = engine.shape;
  const start = Number({ ...checkpoint.config, ...checkpoint.generationConfig }.decoder_start_token_id);
  const top: number[] = [];
  for (const { source, tokenIds, options } of rows) {
    const limit = { maxTokens: kind === "decoder-only" ? maxPositions - tokenIds.length : maxSourceTokens };
    const { ids } = await (options.chat
      ? tokenizer.encodeChat({ user: source }, limit)
      : tokenizer.encode(source, limit));
    const [context, root] = kind === "decoder-only" ? [ids.subarray(0, -1), ids.at(-1)!] : [ids, start];
    const fed = [root, ...tokenIds.slice(0, -1)];
    await engine.open(0, context);
    const answers = await engine.step({
      rows: Int32Array.from(fed.flatMap((token, slot) => [0, token, slot, slot - 1])),
      outputs: Int32Array.from(fed.keys()),
      queries: packQueries(fed.map((_, row) => [row, { count: 1 }])),
    });
    engine.close(0);
    top.push(...unpackAnswers(answers).map(({ ranked }) => ranked[0]!.token));
  }
  await engine.dispose();
  return top;
}

const table: TableRow[] = [];
for (const { model, rows: all } of readReferences(positionals)) {
  const rows = [...new Map(all.map((row) => [row.id, row])).values()].slice(0, count);
  const exact = await topTokens(model, "fp32", rows);
  const rounded = await topTokens(model, reduced, rows);
  const agreement = exact.filter((token, index) => token === rounded[index]).length / exact.length;
  table.push({ model, inputs: rows.length, tokens: exact.length, "same best token": percent(agreement) });
  if (!(agreement >= LEAST_AGREEMENT)) process.exitCode = 1;
}
console.log(markdownTable(table));

// How often int8's (or fp16's) best token is fp32's, when both are fed the same tokens. Fails below 97%.
//
//   node tools/checks/int8.mjs [--count N] [--threads N] [--precision int8|fp16] [--runtime bound|portable] REFERENCE.jsonl...
//
// The files come from tools/reference/make_generations.py. Each source is taken once, with its last output.

import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { packQueries, unpackAnswers } from "@steerbeam/core-native";
import { resolveCheckpoint } from "../../packages/decoding/dist/checkpoint/index.js";
import { loadGeneratorEngine } from "../../packages/decoding/dist/runtime/load.js";

const LEAST_AGREEMENT = 0.97;

const { values: options, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    precision: { type: "string", default: "int8" },
    runtime: { type: "string" },
    count: { type: "string", default: "50" },
    threads: { type: "string", default: `${availableParallelism()}` },
  },
});

function readRows(file) {
  const rows = readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
  return [...new Map(rows.map((row) => [row.id, row])).values()].slice(0, Number(options.count));
}

/** The model's best token at each place of each row's output. */
async function bestTokens(checkpoint, precision, rows) {
  const tokenizer = await checkpoint.loadTokenizer();
  const runtime = precision === "int8" ? options.runtime : undefined;
  const threads = Number(options.threads);
  const engine = await loadGeneratorEngine(checkpoint, { precision, runtime, threads, device: "cpu" });
  const { kind, maxSourceTokens, maxPositions } = engine.shape;
  const { decoder_start_token_id: start } = { ...checkpoint.config, ...checkpoint.generationConfig };
  const best = [];
  for (const { source, tokenIds, options: settings } of rows) {
    const limit = { maxTokens: kind === "decoder-only" ? maxPositions - tokenIds.length : maxSourceTokens };
    const { ids } = await (settings.chat
      ? tokenizer.encodeChat({ user: source }, limit)
      : tokenizer.encode(source, limit));
    const [context, root] = kind === "decoder-only" ? [ids.subarray(0, -1), ids.at(-1)] : [ids, start];
    const fed = [root, ...tokenIds.slice(0, -1)];
    await engine.open(0, context);
    const answers = await engine.step({
      rows: Int32Array.from(fed.flatMap((token, slot) => [0, token, slot, slot - 1])),
      outputs: Int32Array.from(fed.keys()),
      queries: packQueries(fed.map((_, row) => [row, { count: 1 }])),
    });
    engine.close(0);
    best.push(...unpackAnswers(answers).map(({ ranked }) => ranked[0].token));
  }
  await engine.dispose();
  return best;
}

if (files.length === 0) {
  console.error("Name at least one file that tools/reference/make_generations.py wrote.");
  process.exit(2);
}
console.log("| model | inputs | tokens | same best token |\n| --- | --: | --: | --: |");
for (const file of files) {
  const rows = readRows(file);
  const checkpoint = await resolveCheckpoint(rows[0].model);
  const exact = await bestTokens(checkpoint, "fp32", rows);
  const rounded = await bestTokens(checkpoint, options.precision, rows);
  const agreement = exact.filter((token, index) => token === rounded[index]).length / exact.length;
  console.log(`| ${checkpoint.name} | ${rows.length} | ${exact.length} | ${(100 * agreement).toFixed(1)}% |`);
  if (!(agreement >= LEAST_AGREEMENT)) process.exitCode = 1;
}

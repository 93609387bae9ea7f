// Compares an encoder's states with transformers', and int8's guesses at masked tokens with fp32's. The model must have been
// saved with its head for masked tokens. Fails if the states differ, or if under 97% of the guesses agree.
//
//   npx tsx tools/checks/states.ts --data FILE.jsonl [--count N] [--threads N] [--out DIR] MODEL
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadEncoderEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { DEFAULT_THREADS, numberFlag, usageError, withDefault } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { pythonFor, runToStderr } from "../support/python.ts";
import { Pair, readRows } from "../support/rows.ts";

const MOST_TOKENS = 384;
const MASK_EVERY = 7;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    data: { type: "string" },
    count: withDefault(20),
    threads: withDefault(DEFAULT_THREADS),
    out: withDefault("build/states"),
  },
});
const model = positionals[0] ?? usageError("Name a model.");
const rows = readRows(
  flags.data ?? usageError("Name a file of sources with --data."),
  Pair,
  numberFlag("count", flags.count),
);

const checkpoint = await resolveCheckpoint(model);
const tokenizer = await checkpoint.loadTokenizer();
const { mask_token: mask } = (await checkpoint.readJson("tokenizer_config.json")) as { mask_token?: string };
const { added_tokens } = (await checkpoint.readJson("tokenizer.json")) as {
  added_tokens: { id: number; content: string }[];
};
const maskId = added_tokens.find(({ content }) => content === mask)?.id ?? usageError(`${model} has no mask token.`);
const inputs = await Promise.all(rows.map(({ source }) => tokenizer.encode(source, { maxTokens: MOST_TOKENS })));
for (const { ids } of inputs) for (let at = MASK_EVERY; at < ids.length - 1; at += MASK_EVERY) ids[at] = maskId;

mkdirSync(flags.out, { recursive: true });
writeFileSync(join(flags.out, "ids.json"), JSON.stringify(inputs.map(({ ids }) => [...ids])));
for (const precision of ["fp32", "int8"] as const) {
  const options = { precision, threads: numberFlag("threads", flags.threads), device: "cpu" } as const;
  const engine = await loadEncoderEngine(checkpoint, { kind: "hidden" }, options);
  const states = await engine.run(inputs);
  writeFileSync(join(flags.out, precision), Buffer.concat(states.map((each) => new Uint8Array(each.slice().buffer))));
  await engine.dispose();
}
runToStderr(pythonFor("tools/checks"), [inRoot("tools/checks/states.py"), model, flags.out, flags.threads]);

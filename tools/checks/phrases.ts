// Checks required phrases on two public test sets: terminology in translation, and sentences from concepts.
//
//   npx tsx tools/checks/phrases.ts [--data DIR] [--sets terms,concepts] [--count N] [--threads N] [--out DIR]
//
// A regular expression looks for the phrases, not the decoder's own matcher. Outputs are kept in --out, and a run that
// is already there is not made again. The exit status is 1 if a phrase is missing or the translations' BLEU falls.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type GenerateInput, loadGenerator } from "@steerbeam/decoding";
import { bleu } from "@steerbeam/metrics";
import { z } from "zod";
import { DEFAULT_THREADS, lookUp, numberFlag, withDefault } from "../support/flags.ts";
import { Pair, readOwnRows, readRows, writeRows } from "../support/rows.ts";
import { markdownTable, type TableRow } from "../support/table.ts";

interface Item {
  readonly source: string;
  readonly references: string[];
  /** Each phrase's alternatives. */
  readonly require: string[][];
}

interface Output {
  readonly source: string;
  readonly text: string;
  readonly error?: string;
}

const strings = z.array(z.string());

const SETS: Record<string, { model: string; file: string; item: z.ZodType<Item> }> = {
  terms: {
    model: "google-t5/t5-small",
    file: "wmt17-terms/test.jsonl",
    item: Pair.extend({ terms: z.array(z.object({ target: z.string() })) }).transform((row) => ({
      source: `translate English to German: ${row.source}`,
      references: [row.reference],
      require: row.terms.map(({ target }) => [target]),
    })),
  },
  concepts: {
    model: "google/flan-t5-small",
    file: "commongen/dev.jsonl",
    item: z.object({ concepts: strings, inflections: z.array(strings), references: strings }).transform((row) => ({
      source: `Write a sentence that includes all these words: ${row.concepts.join(", ")}`,
      references: row.references,
      require: row.inflections,
    })),
  },
};

const RUNS = {
  plain: ({ source }: Item): GenerateInput => ({ source, beams: 4 }),
  strict: ({ source, require }: Item): GenerateInput => ({ source, require }),
};

const { values: flags } = parseArgs({
  options: {
    data: withDefault("data"),
    sets: withDefault(Object.keys(SETS).join()),
    count: withDefault(Infinity),
    threads: withDefault(DEFAULT_THREADS),
    out: withDefault("build/checks"),
  },
});

const escaped = (phrase: string) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const contains = (text: string, alternatives: string[]) =>
  new RegExp(`(?<![\\p{L}\\p{N}])(${alternatives.map(escaped).join("|")})(?![\\p{L}\\p{N}])`, "u").test(text);

async function generate(name: string, run: keyof typeof RUNS, items: readonly Item[]): Promise<Output[]> {
  await using model = await loadGenerator(name, { threads: numberFlag("threads", flags.threads) });
  const outputs: Output[] = [];
  for await (const outcome of model.generateMany(items.map(RUNS[run]))) {
    const { source } = items[outputs.length]!;
    outputs.push({ source, text: outcome.error ? "" : outcome.text, error: outcome.error?.message });
  }
  return outputs;
}

async function measure(items: readonly Item[], outputs: readonly Output[]) {
  const scored = items.map((item, index) => ({ ...item, candidate: outputs[index]!.text }));
  const found = scored.flatMap(({ candidate, require }) => require.map((each) => contains(candidate, each)));
  const { score } = await bleu.corpus(scored.map(({ candidate, references }) => ({ candidate, references })));
  return { found: found.filter(Boolean).length, required: found.length, score };
}

mkdirSync(flags.out, { recursive: true });
const table: TableRow[] = [];
for (const set of flags.sets.split(",")) {
  const { model, file, item } = lookUp(set, SETS);
  const items = readRows(join(flags.data, file), item, numberFlag("count", flags.count));
  const resultOf = async (run: keyof typeof RUNS) => {
    const path = join(flags.out, `${set}-${run}-${items.length}.jsonl`);
    if (!existsSync(path)) writeRows(path, await generate(model, run, items));
    const result = await measure(items, readOwnRows<Output>(path));
    table.push({ set, run, "phrases found": `${result.found} of ${result.required}`, BLEU: result.score.toFixed(2) });
    return result;
  };
  const [plain, strict] = [await resultOf("plain"), await resultOf("strict")];
  if (strict.found < strict.required || (set === "terms" && strict.score < plain.score)) process.exitCode = 1;
}
console.log(markdownTable(table));

// Checks required phrases on public test sets: terminology in translation, sentences from concepts, and names in summaries.
//
//   npx tsx tools/checks/phrases.ts [--data DIR] [--sets terms,concepts,off-topic,names] [--runs plain,dba,adaptive]
//                                   [--rows odd|even] [--count N] [--threads N] [--out DIR]
//
// The even rows are for tuning. A regular expression looks for the phrases, not the decoder's own matcher. Outputs are kept
// in --out, and a run that is already there is not made again. The exit status is 1 if a phrase is missing.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type GenerateInput, loadGenerator } from "@steerbeam/decoding";
import { bleu, rouge } from "@steerbeam/metrics";
import { z } from "zod";
import { namesIn } from "../support/controls.ts";
import { DEFAULT_THREADS, lookUp, numberFlag, withDefault } from "../support/flags.ts";
import { Pair, readOwnRows, readRows, writeRows } from "../support/rows.ts";
import { mean } from "../support/statistics.ts";
import { markdownTable, type TableRow } from "../support/table.ts";
import { cpuSeconds } from "../support/usage.ts";

interface Item {
  readonly source: string;
  readonly references: string[];
  /** Each phrase's alternatives. */
  readonly require: string[][];
}

interface Output {
  readonly source: string;
  readonly text: string;
  readonly misfit: boolean;
  /** CPU time since the run began. */
  readonly seconds: number;
}

const strings = z.array(z.string());
const OFF_TOPIC = ["New York", "Banane", "Gitarre", "Fahrrad"];
/** An entity, or one word or mark three times running. */
const PADDING = /&#?\w+;|(?<!\S)(\S+)( \1){2}(?!\S)|([^\s\d.w])\3{3}/;

const translating = (targetsOf: (terms: string[], source: string) => string[]) => ({
  model: "google-t5/t5-small",
  file: "wmt17-terms/test.jsonl",
  item: Pair.extend({ terms: z.array(z.object({ target: z.string() })) }).transform(({ source, reference, terms }) => ({
    source: `translate English to German: ${source}`,
    references: [reference],
    require: targetsOf(
      terms.map(({ target }) => target),
      source,
    ).map((target) => [target]),
  })),
});

const SETS: Record<string, { model: string; file: string; item: z.ZodType<Item> }> = {
  terms: translating((terms) => terms),
  concepts: {
    model: "google/flan-t5-small",
    file: "commongen/dev.jsonl",
    item: z.object({ concepts: strings, inflections: z.array(strings), references: strings }).transform((row) => ({
      source: `Write a sentence that includes all these words: ${row.concepts.join(", ")}`,
      references: row.references,
      require: row.inflections,
    })),
  },
  names: {
    model: "facebook/bart-large-cnn",
    file: "cnndm/test.jsonl",
    item: Pair.transform(({ source, reference }) => ({
      source,
      references: [reference],
      require: namesIn(reference).map((name) => [name]),
    })),
  },
  "off-topic": translating((_, source) => [OFF_TOPIC[source.length % OFF_TOPIC.length]!]),
};

const RUNS: Record<string, (item: Item) => GenerateInput> = {
  plain: ({ source }) => ({ source, beams: 4 }),
  dba: ({ source, require }) => ({ source, require, allocation: "dba" }),
  adaptive: ({ source, require }) => ({ source, require }),
};

const { values: flags } = parseArgs({
  options: {
    data: withDefault("data"),
    sets: withDefault(Object.keys(SETS).join()),
    runs: withDefault(Object.keys(RUNS).join()),
    rows: withDefault("odd"),
    count: withDefault(Infinity),
    threads: withDefault(DEFAULT_THREADS),
    out: withDefault("build/checks"),
  },
});

const escaped = (phrase: string) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const contains = (text: string, alternatives: string[]) =>
  new RegExp(`(?<![\\p{L}\\p{N}])(${alternatives.map(escaped).join("|")})(?![\\p{L}\\p{N}])`, "u").test(text);

async function generate(name: string, run: string, items: readonly Item[]): Promise<Output[]> {
  await using model = await loadGenerator(name, { threads: numberFlag("threads", flags.threads) });
  const outputs: Output[] = [];
  const started = cpuSeconds();
  for await (const outcome of model.generateMany(items.map(lookUp(run, RUNS)))) {
    if (outcome.error) throw outcome.error;
    const misfit = outcome.warnings.some(({ code }) => code === "PHRASE_MISFIT");
    outputs.push({
      source: items[outputs.length]!.source,
      text: outcome.text,
      misfit,
      seconds: cpuSeconds() - started,
    });
  }
  return outputs;
}

type Scored = { candidate: string; references: string[] }[];

const byBleu = async (items: Scored, plain?: Scored) => ({
  score: (await bleu.corpus(items)).score,
  change: plain && (await bleu.compare(items, plain)).differences.bleu!,
});

async function byRouge(items: Scored, plain?: Scored) {
  const change = plain && (await rouge.compare(items, plain, { stem: true })).differences.rougeL!;
  return {
    score: 100 * mean(items.map((item) => rouge(item, { stem: true }).rougeL.f1)),
    change: change && { difference: 100 * change.difference, low: 100 * change.low, high: 100 * change.high },
  };
}

mkdirSync(flags.out, { recursive: true });
const table: TableRow[] = [];
for (const set of flags.sets.split(",")) {
  const { model, file, item } = lookUp(set, SETS);
  const items = readRows(join(flags.data, file), item)
    .filter((_, at) => at % 2 === lookUp(flags.rows, { even: 0, odd: 1 }))
    .slice(0, numberFlag("count", flags.count));
  let first: Scored | undefined;
  for (const run of flags.runs.split(",")) {
    const path = join(flags.out, `${set}-${run}-${flags.rows}-${items.length}.jsonl`);
    if (!existsSync(path)) writeRows(path, await generate(model, run, items));
    const outputs = readOwnRows<Output>(path);
    const scored = items.map(({ references }, at) => ({ candidate: outputs[at]!.text, references }));
    const found = items.flatMap(({ require }, at) => require.map((each) => contains(outputs[at]!.text, each)));
    if (run !== "plain" && found.includes(false)) process.exitCode = 1;
    const { score, change } = await (set === "names" ? byRouge : byBleu)(scored, first);
    first ??= scored;
    table.push({
      set,
      run,
      "phrases found": `${found.filter(Boolean).length} of ${found.length}`,
      "BLEU or ROUGE-L": score.toFixed(2),
      "change, 95%":
        change && `${change.difference.toFixed(2)} (${change.low.toFixed(2)} to ${change.high.toFixed(2)})`,
      padded: outputs.filter(({ text }) => PADDING.test(text)).length,
      "warned of a misfit": outputs.filter(({ misfit }) => misfit).length,
      "CPU s": outputs.at(-1)!.seconds.toFixed(0),
    });
  }
}
console.log(markdownTable(table));

// Checks `to` with t5-small, on interface strings and on paragraphs of news with a glossary.
//
//   npx tsx tools/checks/translating.ts [--parts strings,paragraphs] [--data DIR] [--count N] [--threads N] [--out DIR]
//
// Spans, sentences and terms are found by regular expressions that share nothing with the decoder. Outputs are kept in
// --out, and a run that is already there is not made again. The exit status is 1 if a span, a sentence or a term is lost.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type GenerateInput, type GenerateResult, loadGenerator } from "@steerbeam/decoding";
import { bleu } from "@steerbeam/metrics";
import { z } from "zod";
import { DEFAULT_THREADS, lookUp, numberFlag, withDefault } from "../support/flags.ts";
import { Pair, readOwnRows, readRows, writeRows } from "../support/rows.ts";
import { markdownTable, type TableRow } from "../support/table.ts";

const { values: flags } = parseArgs({
  options: {
    parts: withDefault("strings,paragraphs"),
    data: withDefault("data"),
    count: withDefault(Infinity),
    threads: withDefault(DEFAULT_THREADS),
    out: withDefault("build/checks"),
  },
});
const count = numberFlag("count", flags.count);

const SPAN =
  /<[^<>\s][^<>]*>|\{\{.*?\}\}|[$%]?\{.*?\}|%(?:\d\$|\(\w+\))?(?:\.\d)?[sdf@%\d]|&\w+;|(?:https:|www\.)\S*[^\s.]|\w+@[\w.]*\w|`.*?`|\\n|\p{Extended_Pictographic}|\p{RI}/gu;
const UNKNOWN_TOKEN = 2;
const PARAGRAPH = 5;

await using model = await loadGenerator("google-t5/t5-small", { threads: numberFlag("threads", flags.threads) });

type Output = Pick<GenerateResult, "text" | "tokenIds" | "warnings">;

async function translate(name: string, inputs: readonly Exclude<GenerateInput, string>[]): Promise<Output[]> {
  const path = join(flags.out, `${name}.jsonl`);
  if (existsSync(path)) return readOwnRows(path);
  const outputs: (Output & { source: string })[] = [];
  for await (const outcome of model.generateMany(inputs, { to: "de" })) {
    if (outcome.error) throw outcome.error;
    const { text, tokenIds, warnings } = outcome;
    outputs.push({ source: inputs[outputs.length]!.source, text, tokenIds, warnings });
  }
  writeRows(path, outputs);
  return outputs;
}

function tally(check: string, verdicts: readonly boolean[], binding = true): TableRow {
  if (binding && verdicts.includes(false)) process.exitCode = 1;
  return { check, result: `${verdicts.filter(Boolean).length} of ${verdicts.length}` };
}

async function strings(): Promise<TableRow[]> {
  const sources = readFileSync(new URL("interface-strings.txt", import.meta.url), "utf8")
    .trim()
    .split("\n")
    .slice(0, count);
  const results = await translate(
    "strings",
    sources.map((source) => ({ source })),
  );
  const spans = (text: string) => text.match(SPAN) ?? [];
  const tags = (text: string) =>
    spans(text)
      .filter((span) => /^<|^%[sdf]/.test(span))
      .join();
  const sentences = (text: string) =>
    text
      .replace(SPAN, "X")
      .split(/[.!?]\s/)
      .filter((each) => /\p{Ll}/u.test(each)).length;
  const each = (holds: (source: string, result: Output) => boolean) =>
    sources.map((source, at) => holds(source, results[at]!));
  return [
    tally(
      "every span, once",
      each((source, { text }) => spans(source).sort().join() === spans(text).sort().join()),
    ),
    tally(
      "tags and printf's arguments in order",
      each((source, { text }) => tags(source) === tags(text)),
    ),
    tally(
      "no sentence lost",
      each((source, { text }) => sentences(text) >= sentences(source)),
    ),
    tally(
      "no unknown token",
      each((_, { tokenIds }) => !tokenIds.includes(UNKNOWN_TOKEN)),
    ),
    tally(
      "no warning",
      each((_, { warnings }) => warnings.length === 0),
      false,
    ),
  ];
}

const Row = Pair.extend({ terms: z.array(z.object({ source: z.string(), target: z.string() })) });

async function paragraphs(): Promise<TableRow[]> {
  const rows = readRows(join(flags.data, "wmt17-terms/test.jsonl"), Row, count);
  const groups = rows.flatMap((_, at) => (at % PARAGRAPH === 0 ? [rows.slice(at, at + PARAGRAPH)] : []));
  const sources = groups.map((group) => group.map(({ source }) => source).join(" "));
  const glossaries = groups.map((group) => {
    const terms = group.flatMap(({ terms }) => terms);
    const targetsOf = (term: string) => terms.filter(({ source }) => source === term).map(({ target }) => target);
    return Object.fromEntries(terms.map(({ source }) => [source, targetsOf(source)]));
  });
  const textsOf = async (name: string, inputs: Parameters<typeof translate>[1]) =>
    (await translate(name, inputs)).map(({ text }) => text);
  const withTerms = (match: "words" | "inflected") =>
    textsOf(
      match,
      sources.map((source, at) => ({ source, glossary: glossaries[at], match })),
    );

  const singly = await textsOf(
    "singly",
    rows.map(({ source }) => ({ source, by: "text" })),
  );
  const runs = {
    "sentences singly": groups.map((_, at) => singly.slice(PARAGRAPH * at, PARAGRAPH * (at + 1)).join(" ")),
    paragraphs: await textsOf(
      "paragraphs",
      sources.map((source) => ({ source })),
    ),
    "with the glossary": await withTerms("inflected"),
    "with the glossary, as whole words": await withTerms("words"),
  };
  const holds = (text: string, term: string, at: number) =>
    glossaries[at]![term]!.some((target) => text.toLowerCase().includes(target.toLowerCase()));
  const itemsOf = (texts: readonly string[]) =>
    texts.map((candidate, at) => ({
      candidate,
      references: [groups[at]!.map(({ reference }) => reference).join(" ")],
    }));
  const table: TableRow[] = [];
  for (const [name, texts] of Object.entries(runs)) {
    const found = groups.flatMap((group, at) =>
      group.flatMap(({ terms }) => terms.map(({ source }) => holds(texts[at]!, source, at))),
    );
    const { difference, low, high } = (await bleu.compare(itemsOf(texts), itemsOf(runs["with the glossary"])))
      .differences.bleu!;
    table.push({
      ...tally(`terms: ${name}`, found, name.includes("glossary")),
      BLEU: (await bleu.corpus(itemsOf(texts))).score.toFixed(2),
      "against the glossary, 95%": `${difference.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`,
    });
  }
  // A headline has no full stop, so within a paragraph it is read with the next sentence, and cannot be told apart.
  const kept = rows.flatMap(({ terms }, row) => {
    const [text, at] = [singly[row]!, Math.floor(row / PARAGRAPH)];
    const isComplete = runs.paragraphs[at]!.includes(text) && terms.every(({ source }) => holds(text, source, at));
    return isComplete ? [runs["with the glossary"][at]!.includes(text)] : [];
  });
  return [...table, tally("sentences that had their terms, left as they were", kept, false)];
}

mkdirSync(flags.out, { recursive: true });
for (const part of flags.parts.split(","))
  console.log(`${markdownTable(await lookUp(part, { strings, paragraphs })())}\n`);

// The benchmark's texts, as [candidate, reference] pairs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { inRoot } from "../../tools/support/paths.ts";
import { readRows } from "../../tools/support/rows.ts";

export type TextPair = readonly [candidate: string, reference: string];

const text = z.string();
const Outputs = z.object({ id: text, outputs: z.record(text, text) });
const Target = z.union([
  z.object({ id: text, reference: text }),
  z.object({ id: text, question: text }).transform(({ id, question }) => ({ id, reference: question })),
  z
    .object({ id: text, references: z.tuple([text], text) })
    .transform((row) => ({ ...row, reference: row.references[0] })),
]);
const OwnPair = z
  .object({ candidate: text, reference: text })
  .transform((row): TextPair => [row.candidate, row.reference]);

/** The first system's output for each row of a data set, so that no text comes twice. */
function published(data: string, name: string, outputsName = name): TextPair[] {
  const rows = readRows(join(data, outputsName), Outputs);
  const outputs = new Map(rows.map((row) => [row.id, Object.values(row.outputs)[0]]));
  return readRows(join(data, name), Target).map(({ id, reference }) => [outputs.get(id)!, reference]);
}

/** Stand-ins for a clone with no data: runs of words from the manual, each against an overlapping run. */
function madeUp(count: number, length: number): TextPair[] {
  const words = readFileSync(inRoot("docs/metrics.md"), "utf8").match(/[A-Za-z]+[.,]?/g)!;
  const run = (start: number, stride: number) =>
    Array.from({ length }, (_, i) => words[(start + i + Math.floor(i / stride)) % words.length])
      .join(" ")
      .replaceAll(". ", ".\n");
  return Array.from({ length: count }, (_, start) => [run(start, 5), run(start + length / 4, 7)]);
}

/** `files` may name JSON Lines files of `{candidate, reference}` for either kind. */
export function loadPairs({ data, ...files }: { data: string; summaries?: string; sentences?: string }) {
  const found = existsSync(data);
  const load = (
    file: string | undefined,
    real: () => { origin: string; pairs: TextPair[] },
    standIn: () => TextPair[],
  ) => {
    if (file) return { origin: file, pairs: readRows(file, OwnPair) };
    return found ? real() : { origin: "made-up text", pairs: standIn() };
  };
  const summaries = () => ({
    origin: "MReD and CNN/Daily Mail",
    pairs: [...published(data, "mred/test.jsonl", "mred/outputs-test.jsonl"), ...published(data, "cnndm/test.jsonl")],
  });
  const sentences = () => ({
    origin: "SQuAD questions, CommonGen and XSum",
    pairs: ["squad-qg/test.jsonl", "commongen/dev.jsonl", "xsum/test.jsonl"].flatMap((name) => published(data, name)),
  });
  return {
    summaries: load(files.summaries, summaries, () => madeUp(500, 100)),
    sentences: load(files.sentences, sentences, () => madeUp(1000, 12)),
  };
}

/** Copies through JSON, so that each string is flat and its own, as if read from a file. */
const detached = (pairs: TextPair[]) => pairs.map((pair) => JSON.parse(JSON.stringify(pair)) as TextPair);

/** `count` different pairs of exactly `length` characters. One peer counts UTF-16 units, so emoji are left out. */
export function windows(pairs: readonly TextPair[], length: number, count: number): TextPair[] {
  const joined = (side: 0 | 1) => pairs.map((pair) => pair[side].replace(/[\ud800-\udfff]/g, "")).join(" ");
  const [candidates, references] = [joined(0), joined(1)];
  const window = (whole: string, index: number) => {
    const start = Math.floor((index * (whole.length - length)) / count);
    return whole.slice(start, start + length);
  };
  return detached(Array.from({ length: count }, (_, index) => [window(candidates, index), window(references, index)]));
}

/** `count` different pairs: each candidate against one reference after another. */
export function crossed(pairs: readonly TextPair[], count: number): TextPair[] {
  const reference = (index: number) => pairs[(index + Math.floor(index / pairs.length)) % pairs.length]![1];
  return Array.from({ length: count }, (_, index) => [pairs[index % pairs.length]![0], reference(index)]);
}

// The benchmark's texts, as [candidate, reference] pairs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readRows } from "../support/rows.mjs";

/** The first system's output for each row of a data set, so that no text comes twice. */
function published(data, name, outputsName = name) {
  const outputs = new Map(readRows(join(data, outputsName)).map((row) => [row.id, Object.values(row.outputs)[0]]));
  return readRows(join(data, name)).map((row) => [
    outputs.get(row.id),
    row.reference ?? row.question ?? row.references[0],
  ]);
}

/** Stand-ins for a clone with no data: runs of words from the manual, each against an overlapping run. */
function madeUp(count, length) {
  const words = readFileSync(new URL("../../docs/metrics.md", import.meta.url), "utf8").match(/[A-Za-z]+[.,]?/g);
  const run = (start, stride) =>
    Array.from({ length }, (_, i) => words[(start + i + Math.floor(i / stride)) % words.length])
      .join(" ")
      .replaceAll(". ", ".\n");
  return Array.from({ length: count }, (_, start) => [run(start, 5), run(start + length / 4, 7)]);
}

/** `files` may name JSON Lines files of `{candidate, reference}` for either kind. */
export function loadPairs({ data, ...files }) {
  const found = existsSync(data);
  const load = (file, real, standIn) => {
    if (file) return { origin: file, pairs: readRows(file).map((row) => [row.candidate, row.reference]) };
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
const detached = (pairs) => pairs.map((pair) => JSON.parse(JSON.stringify(pair)));

/** `count` different pairs of exactly `length` characters. One peer counts UTF-16 units, so emoji are left out. */
export function windows(pairs, length, count) {
  const joined = (side) => pairs.map((pair) => pair[side].replace(/[\ud800-\udfff]/g, "")).join(" ");
  const texts = [joined(0), joined(1)];
  const window = (text, index) => {
    const start = Math.floor((index * (text.length - length)) / count);
    return text.slice(start, start + length);
  };
  return detached(Array.from({ length: count }, (_, index) => texts.map((text) => window(text, index))));
}

/** `count` different pairs: each candidate against one reference after another. */
export function crossed(pairs, count) {
  const reference = (index) => pairs[(index + Math.floor(index / pairs.length)) % pairs.length][1];
  return Array.from({ length: count }, (_, index) => [pairs[index % pairs.length][0], reference(index)]);
}

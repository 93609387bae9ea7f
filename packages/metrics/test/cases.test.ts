// Inputs that trip other libraries.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import * as metrics from "../src/index.js";

const { bleu, chrf, coco, editDistance, meteor, phraseCoverage, rouge, structureSimilarity, unigramF1, zipItems } =
  metrics;
const pair = (candidate, reference) => ({ candidate, references: [reference] });
const failsWith = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });

test("an empty text or a lone full stop scores 0, and is counted", async () => {
  const items = ["", "."].flatMap((text) => [pair(text, "a cat sat"), pair("a cat sat", text)]);
  const zero = { precision: 0, recall: 0, f1: 0 };
  expect(await rouge.corpus(items)).toMatchObject({ count: 4, rouge1: zero, rougeL: zero, rougeLsum: zero });
  for (const metric of [bleu, chrf, meteor]) expect(await metric.corpus(items)).toMatchObject({ count: 4, score: 0 });
  expect(await unigramF1.corpus(items)).toMatchObject({ count: 4, f1: 0 });
  expect(coco(pair("", ""))).toMatchObject({ bleu1: 0, rougeL: 0 });
  expect((await rouge.corpus([...items, pair("cat", "cat")])).rouge1.f1).toBe(0.2);
});

test.each(["Ο καιρός είναι καλός", "आज मौसम अच्छा है", "วันนี้อากาศดี"])("%s against itself", (line) => {
  expect(rouge(pair(line, line), { tokenizer: "unicode" })).toMatchObject({
    rouge2: { f1: 1 },
    rougeL: { f1: 1 },
    warnings: [],
  });
  expect(rouge(pair(line, line))).toMatchObject({ rouge1: { f1: 0 }, warnings: [{ code: "LETTERS_DROPPED" }] });
});

test("the warning counts items with lost letters, and lost punctuation is no cause for it", async () => {
  const { warnings } = await rouge.corpus([pair("café", "x"), pair("“a” — b… €5 😀", "x"), pair("x", "東京")]);
  expect(warnings).toEqual([{ code: "LETTERS_DROPPED", message: expect.stringMatching(/^2 of 3 items have/) }]);
});

test("Lsum splits sentences only when asked, and says which it did", () => {
  const item = pair("a b. c d.", "c d. a b.");
  expect(rouge(item)).toMatchObject({ rougeLsum: { f1: 0.5 }, signature: expect.stringContaining("split:lines") });
  expect(rouge(item, { splitSentences: true })).toMatchObject({
    rougeL: { f1: 0.5 },
    rougeLsum: { f1: 1 },
    signature: expect.stringContaining("split:sentences"),
  });
});

test("lists of unequal length are refused with both counts", () => {
  expect(() => zipItems(["a", "b", "c"], ["a", "b"])).toThrow(
    failsWith("COUNT_MISMATCH", /3 candidates and 2 references/),
  );
  expect(zipItems(["a", "b"], ["c", ["d", "e"]])).toEqual([pair("a", "c"), { candidate: "b", references: ["d", "e"] }]);
});

test("edit distance counts code points", () => {
  expect(editDistance(pair("😀", "a")).distance).toBe(1);
  expect(editDistance(pair("\ud83d", "\ude00")).distance).toBe(1);
});

test("a label is one symbol, spaces and all", () => {
  expect(structureSimilarity(pair(["a b", "c"], ["a", "b c"]))).toMatchObject({ distance: 2, similarity: 0 });
  expect(structureSimilarity(pair([], [])).similarity).toBe(1);
});

test("coverage counts whole words, repeats and alternatives", async () => {
  const items = [
    { candidate: "An artful start, very good.", phrases: ["art", "very", "very", ["fine", "good"]] },
    { candidate: "New York Minster", phrases: ["New York", "York Minster"] },
    { candidate: "Nothing is asked.", phrases: [] },
  ];
  expect(items.map((item) => phraseCoverage(item).score)).toEqual([0.5, 1, Number.NaN]);
  expect(await phraseCoverage.corpus(items)).toMatchObject({ met: 4, total: 6, score: 4 / 6, complete: 0.5 });
});

test("coverage ignores case only when asked, and its signature says which", () => {
  const item = { candidate: "ines met ÉMILE.", phrases: ["Ines", "Émile", "met"] };
  expect(phraseCoverage(item)).toMatchObject({ met: 1, signature: expect.stringContaining("case:mixed") });
  expect(phraseCoverage(item, { ignoreCase: true })).toMatchObject({
    met: 3,
    signature: expect.stringContaining("case:lc"),
  });
});

test("a text past the limit is refused", async () => {
  const item = pair("x", "a".repeat(2_000_001));
  expect(() => rouge(item)).toThrow(failsWith("TEXT_TOO_LONG", /2000001 characters.*2000000/));
  await expect(editDistance.corpus([item])).rejects.toThrow(failsWith("TEXT_TOO_LONG", /^Item 0/));
});

describe("bad input is named", () => {
  const item = pair("a", "b");
  test.each([
    [() => rouge(item, { stemm: true }), "INVALID_OPTION", /no option "stemm".*stem/],
    [() => rouge(item, { threads: 2 }), "INVALID_OPTION", /no option "threads"/],
    [() => rouge(item, null), "INVALID_OPTION", /must be an object/],
    [() => bleu(item, { tokenizer: "ja" }), "INVALID_OPTION", /13a, intl, zh, char, none/],
    [() => bleu(item, { smoothingValue: 1 }), "CONFLICTING_OPTIONS", /takes no value/],
    [() => chrf.tally({ bootstrap: { sample: 10 } }), "INVALID_OPTION", /no option "sample"/],
    [() => meteor(item, { synonyms: true }), "INVALID_OPTION", /thesaurus/],
    [() => rouge("a"), "INVALID_ITEM", /candidate, references/],
    [() => rouge({ candidate: "a", references: "b" }), "INVALID_ITEM", /list/],
    [() => rouge.prepare(["a"])(3), "INVALID_ITEM", /string/],
    [() => structureSimilarity(pair("a", ["a"])), "INVALID_ITEM", /labels/],
    [() => phraseCoverage({ candidate: "a", phrases: [" "] }), "INVALID_ITEM", /phrase/],
  ])("%s", (call, code, message) => expect(call).toThrow(failsWith(code, message)));
});

test("importing the metrics loads no model runtime", () => {
  const script = `await import("@steerbeam/metrics"); console.log(process.report.getReport().sharedObjects.join("\\n"));`;
  const loaded = execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
  expect(loaded).toContain("steerbeam.node");
  expect(loaded).not.toContain("onnxruntime");
});

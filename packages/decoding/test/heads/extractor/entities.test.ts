import { expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { namesOf, rankEntities } from "../../../src/heads/extractor/entities.js";
import { loadExtractor } from "../../../src/heads/extractor/load.js";
import { findQuantities } from "../../../src/heads/extractor/quantities.js";
import { wordEncoder } from "../../../src/heads/extractor/word-encoder.js";
import { splitWords } from "../../../src/heads/extractor/words.js";
import { loadEmbedder } from "../../../src/runtime/embedder.js";
import { buildOnEncoder } from "../../../src/runtime/encoder.js";
import { FP32, modelFolder, useScratch } from "../../runtime/support.js";

useScratch();
const texts = (found) => found.map(({ text }) => text);

test.each([
  ["Tesla's U.S. deal: $1,200.50, 3.5% (AT&T).", "Tesla|'s|U.S.|deal|:|$1,200.50|,|3.5%|(|AT&T|)|."],
  ["😀 Zoe\u0308 東京 post-war 1920s", "😀|Zoe\u0308|東|京|post|-|war|1920s"],
])("the words of %s", (text, expected) => {
  const words = splitWords(text);
  expect(texts(words).join("|")).toBe(expected);
  expect(words.map(({ start, end }) => text.slice(start, end))).toEqual(texts(words));
});

test.each([
  ["On 31 October 1517, and March 3, 2015.", ["31 October 1517 DATE", "March 3, 2015 DATE"]],
  ["May I pay in May 2010, or on Monday?", ["May 2010 DATE", "Monday DATE"]],
  ["the 19th century and the 1920s", ["19th century DATE", "1920s DATE"]],
  [
    "$32 billion, 96.26% and 2000.5 of 300,794",
    ["$32 billion NUMBER", "96.26% NUMBER", "2000.5 NUMBER", "300,794 NUMBER"],
  ],
  ["one of the first twenty-two, not one million", ["first NUMBER", "twenty-two NUMBER", "one million NUMBER"]],
  ["often a B52, H2O or 1.5x", []],
])("the quantities of %s", (text, expected) => {
  expect(findQuantities(text).map(({ text, kind }) => `${text} ${kind}`)).toEqual(expected);
});

test.each([
  ["Ann Lee Bo Ray", "B-PER I-PER B-PER I-PER", ["Ann Lee", "Bo Ray"]],
  ["Ann Lee Bo Ray", "B-PER E-PER S-PER S-PER", ["Ann Lee", "Bo", "Ray"]],
  ["Ann Lee of Rome", "I-PER I-PER O I-LOC", ["Ann Lee", "Rome"]],
  ["Ann Lee Rome", "PER PER LOC", ["Ann Lee", "Rome"]],
  ["(Jean-Luc's)", "B-PER I-PER I-PER I-PER I-PER I-PER", ["Jean-Luc"]],
  ["Oslo, Rome", "B-LOC O I-LOC", ["Oslo", "Rome"]],
  ["Oslo\nRome", "B-LOC I-LOC", ["Oslo", "Rome"]],
])("%j labelled %s", (text, labels, expected) => {
  expect(texts(namesOf(text, splitWords(text), labels.split(" ")))).toEqual(expected);
});

test("entities go by mentions, and a number inside a name is part of it", () => {
  const text = "In 1969 Apollo 11 left Earth. EARTH waited.";
  const names = namesOf(text, splitWords(text), "O O B-MISC I-MISC O B-LOC O B-LOC O O".split(" "));
  expect(rankEntities(text, names).map(({ text, score }) => [text, score])).toEqual([
    ["Earth", 2],
    ["Apollo 11", 1],
    ["1969", 1],
  ]);
});

test("a word gets the state of its first token in the whole text, however far along it is", async () => {
  const folder = modelFolder("bert-base");
  const encoder = await buildOnEncoder(await resolveCheckpoint(folder), { kind: "hidden" }, FP32, async (loaded) => ({
    encode: await wordEncoder(loaded),
  }));
  const embedder = await loadEmbedder(folder, FP32);
  onTestFinished(() => Promise.all([encoder.dispose(), embedder.dispose()]).then(() => {}));
  const text = "The harbour, unbelievably, closed.";
  const words = splitWords(text);
  const [states] = await embedder.embedTokens([(await embedder.tokenize(text)).ids]);
  const { width } = embedder;
  const expected = [];
  for (const { start } of words) {
    const token = (await embedder.tokenize(text.slice(0, start))).ids.length - 1;
    expected.push(...states.subarray(token * width, (token + 1) * width));
  }
  expect([...(await encoder.encode(words))]).toEqual(expected);

  const long = await encoder.encode(splitWords(`${text} `.repeat(100)));
  expect(long).toHaveLength(100 * words.length * width);
  expect(long).not.toContain(0);
});

test("either option replaces the cut-off, and wrong use is refused", async () => {
  const extractor = await loadExtractor("entities", { model: modelFolder("bert-ner"), threads: 1 });
  onTestFinished(() => extractor.dispose());
  const source = "1, 2, 3, 4, 5, 6.";
  const all = await extractor.extract(source, { minScore: 0 });
  expect(all.length).toBeGreaterThan(4);
  expect(await extractor.extract(source)).toEqual(all.slice(0, 3));
  expect(await extractor.extract(source, { maxPhrases: 4 })).toEqual(all.slice(0, 4));
  await expect(extractor.extract(" ")).rejects.toMatchObject({ code: "EMPTY_SOURCE" });
  await expect(extractor.extract(source, { context: "x" })).rejects.toThrow(/reads the source alone/);
  await expect(extractor.extract(source, { count: 1 })).rejects.toThrow(/Unknown option "count"/);
  await expect(extractor.extract(source, { signal: AbortSignal.abort() })).rejects.toThrow(/aborted/);
  await expect(loadExtractor("entities", { model: modelFolder("bert") })).rejects.toThrow(/no head to label tokens/);
  await expect(loadExtractor("entity")).rejects.toMatchObject({
    code: "UNREADABLE_FILE",
    message: expect.stringContaining('no extractor "entity"'),
  });
});

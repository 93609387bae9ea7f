import fc from "fast-check";
import { expect, test } from "vitest";
import { addon } from "../../src/addon.js";
import { measureTexts, measureTextsSync, splitTokens, supportedIsas } from "../../src/index.js";
import * as twins from "./twins.js";

const check = (numRuns, ...parts) => fc.assert(fc.property(...parts), { numRuns, seed: 20_240_607 });

/** Short, or on either side of the end of a 64-bit word. */
const length = fc.oneof(fc.nat(12), fc.nat(200), fc.constantFrom(63, 64, 65, 127, 128, 129, 192, 193));

/** Few kinds of symbol make for many ties; many make for long carries. */
const sequenceOf = (symbols, size = length) =>
  fc
    .tuple(size, fc.integer({ min: 1, max: symbols.length }))
    .chain(([count, kinds]) => fc.array(fc.noBias(fc.nat(kinds - 1)), { minLength: count, maxLength: count }))
    .map((indices) => indices.map((index) => symbols[index]));

const WORDS = Array.from({ length: 300 }, (_, index) => `w${index}`);
const words = (size) => fc.oneof(sequenceOf(WORDS.slice(0, 4), size), sequenceOf(WORDS, size));
const itemOf = (texts, separator = " ") => ({
  candidate: texts[0].join(separator),
  references: texts.slice(1).map((text) => text.join(separator)),
});
/** Several items in one call, so that any state which one leaves for the next shows. */
const batchOf = (item, maxLength = 3) => fc.array(item, { minLength: 1, maxLength, size: "max" });

function expectSubsequences(batch) {
  const asText = (lines) => lines.map((line) => line.join(" ")).join("\n");
  const items = batch.map(([candidate, reference]) => ({
    candidate: asText(candidate),
    references: [asText(reference)],
  }));
  const rows = measureTextsSync(
    { kind: "rouge", splitting: "rouge", stem: false, orders: 1, subsequences: true },
    items,
  );
  for (const [index, [candidate, reference]] of batch.entries()) {
    const hits = [3, 6].map((precision) => Math.round(rows[10 * index + precision] * candidate.flat().length));
    expect(hits).toEqual([
      twins.lcsLength(reference.flat(), candidate.flat()),
      twins.summaryHits(reference, candidate),
    ]);
  }
}

test("LCS, and the union of backtraces", () => {
  const lines = batchOf(words(length));
  check(120, batchOf(fc.tuple(lines, lines)), expectSubsequences);
});

test("a backtrace long enough for checkpoints within checkpoints", () => {
  const reference = fc.tuple(words(fc.constantFrom(1024, 1025, 2100)));
  check(8, fc.tuple(fc.tuple(words(fc.constant(900)), words(length)), reference), (item) => expectSubsequences([item]));
});

test("clipped n-gram matches", () => {
  check(120, batchOf(fc.array(words(length), { minLength: 2, maxLength: 4 })), (batch) => {
    const measure = { kind: "bleu", splitting: "whitespace", orders: 6, rougeL: false };
    const rows = measureTextsSync(
      measure,
      batch.map((texts) => itemOf(texts)),
    );
    for (const [index, [candidate, ...references]] of batch.entries()) {
      const expected = [1, 2, 3, 4, 5, 6].map((order) => twins.clippedMatches(candidate, references, order));
      expect([...rows.subarray(14 * index + 2, 14 * index + 8)]).toEqual(expected);
    }
  });
});

test("edit distance, alone and sharing vectors, on each instruction set", () => {
  const characters = (size) => sequenceOf([..."ab😀é\0cdefghij東\u{10ffff}"], size);
  const around = (size) => fc.integer({ min: Math.max(0, size - 5), max: size + 5 });
  const alike = length.chain((size) => batchOf(fc.tuple(characters(around(size)), characters(around(size))), 12));
  const unlike = batchOf(fc.tuple(characters(length), characters(length)), 12);
  check(100, alike, unlike, (...batches) => {
    const pairs = batches.flat();
    const expected = pairs.map(([a, b]) => twins.levenshtein(a, b));
    for (const isa of supportedIsas) {
      for (const asWords of [false, true]) {
        const items = pairs.map((texts) => itemOf(texts, asWords ? " " : ""));
        const rows = measureTextsSync({ kind: "edits", words: asWords, isa }, items);
        expect([...rows].filter((_, index) => index % 3 === 0)).toEqual(expected);
      }
    }
  });
});

test("edit distance of short texts, among items whose references go to either kernel", () => {
  const size = fc.oneof(fc.nat(34), fc.constantFrom(0, 31, 32, 33));
  // The neighbours of the surrogates' range, the NUL that pads a vector, and letters that differ only in a high byte.
  const plain = sequenceOf([..."a\0b\u0161\ud7ff\ue000\uffff東cdef"], size);
  const text = fc.oneof({ arbitrary: plain, weight: 6 }, sequenceOf([..."a😀😁"], fc.nat(17)));
  check(60, batchOf(fc.array(text, { minLength: 2, maxLength: 4 }), 40), (batch) => {
    const expected = batch.map(([candidate, ...references]) => {
      const distances = references.map((reference) => twins.levenshtein(candidate, reference));
      const longer = references.map(({ length }) => Math.max(1, length, candidate.length));
      return [Math.min(...distances), Math.max(...distances.map((edits, index) => 1 - edits / longer[index]))];
    });
    const items = batch.map((texts) => itemOf(texts, ""));
    for (const isa of supportedIsas) {
      const rows = measureTextsSync({ kind: "edits", words: false, isa }, items);
      expect(items.map((_, index) => [rows[3 * index], rows[3 * index + 1]])).toEqual(expected);
    }
  });
});

test("edit distance of one tall pair, spread over the lanes", () => {
  const tall = sequenceOf([..."abcdefgh"], fc.constantFrom(255, 256, 257, 511, 512, 513, 1030));
  check(25, tall, fc.oneof(tall, sequenceOf([..."abcdefgh"])), (a, b) => {
    const distances = supportedIsas.map(
      (isa) => measureTextsSync({ kind: "edits", words: false, isa }, [itemOf([a, b], "")])[0],
    );
    expect(new Set(distances)).toEqual(new Set([twins.levenshtein(a, b)]));
  });
});

test("METEOR's alignment", () => {
  const text = sequenceOf(["cat", "cats", "dog", "dogs", "hens", "pig", "hen"]);
  check(100, text, text, (candidate, reference) => {
    const measure = { kind: "meteor", splitting: "whitespace", synonyms: false };
    const [score] = measureTextsSync(measure, [itemOf([candidate, reference])]);
    expect(score).toBeCloseTo(twins.meteor(candidate, reference), 12);
  });
});

test("the tokenisers", () => {
  const pieces = [..."..,,--19aZ '\n$<&;é😀İ東，“\u212a\u00a0\ud83d", "&amp;", "lt;", "&quot;", "&gt;", "<skipped>"];
  check(3000, fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: "max" }), (parts) => {
    const text = parts.join("");
    expect(splitTokens(text, "13a")).toEqual(twins.tokens13a(text));
    expect(splitTokens(text, "zh")).toEqual(twins.tokensZh(text));
    expect(splitTokens(text, "rouge")).toEqual(twins.rougeTokens(text));
  });
});

test("threads do not change the rows", async () => {
  const items = fc
    .sample(fc.tuple(words(length), words(length)), { numRuns: 101, seed: 1 })
    .map((texts) => itemOf(texts));
  const measure = { kind: "chrf", characterOrders: 6, wordOrders: 2, beta: 2, whitespace: false };
  expect(await measureTexts(measure, items, 3)).toEqual(measureTextsSync(measure, items));
});

test("the addon refuses arguments that do not fit together", () => {
  const edits = { kind: "edits" };
  for (const layout of [[2, 1], [2, 2, 2], [2, -1, 4], [1, 3], [0], [], [2 ** 31 - 1, 1, 2]]) {
    expect(() => addon.measureNow(edits, ["abc"], Int32Array.from(layout))).toThrow(/layout/);
  }
  expect(() => addon.measureNow(edits, [3], Int32Array.of(2, 0, 0))).toThrow(/strings/);
  expect(() => addon.measureNow({ kind: "bleu", splitting: "13a", orders: 10 }, [], new Int32Array())).toThrow(
    /orders/,
  );
  expect(() => addon.measureLater(edits, [], new Int32Array(), 0)).toThrow(/threads/);
  expect(() => addon.prepareMeasure(edits, [], new Int32Array())).toThrow(/one item/);
  expect(() => addon.resampleSums(new Float64Array(1), 0, false, 1, 0)).toThrow(/width/);
  expect(addon.measureNow(edits, [], new Int32Array())).toHaveLength(0);
});

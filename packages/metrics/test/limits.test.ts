import { expect, test } from "vitest";
import * as library from "../src/index.js";

const metrics = { ...library };
const both = (text) => ({ candidate: text, references: [text] });
const against = (candidate, count, reference = "b") => ({ candidate, references: Array(count).fill(reference) });
const words = (count, separator = " ") => Array(count).fill("ab").join(separator);
const refusal = (message) =>
  expect.objectContaining({ code: "TEXT_TOO_LONG", message: expect.stringMatching(message) });

test.each([
  ["editDistance", {}, 250_000, (size) => both("a".repeat(size)), /250,001 with 250,001 characters.*250,000 × 250,000/],
  ["editDistance", {}, 25, (size) => against("a".repeat(250_000), size, "b".repeat(10_000)), /260,000 characters/],
  ["editDistance", { unit: "word" }, 250_000, (size) => both(words(size)), /250,001 words/],
  ["structureSimilarity", {}, 250_000, (size) => both(Array(size).fill("a")), /250,001 labels/],
  ["coco", {}, 250_000, (size) => both(words(size)), /250,001 words/],
  ["rouge", {}, 100_000, (size) => both(words(size, ",")), /100,001 words/],
  ["rouge", {}, 10_000, (size) => both(words(size, "\n")), /100,010 words, counting at least 10 a line/],
  ["rouge", { splitSentences: true }, 10_000, (size) => both(words(size, ". ")), /100,010 words/],
  ["rouge", { tokenizer: "unicode" }, 100_000, (size) => both("東".repeat(size)), /100,001 words/],
  ["ter", {}, 25_000, (size) => both(words(size)), /50,002 words.*50,000/],
  ["ter", {}, 50, (size) => against(words(999), size), /51,000 words/],
  ["chrf", {}, 100, (size) => against("a".repeat(1e6), size), /101 references.*100,000,000/],
  [
    "phraseCoverage",
    {},
    10_000,
    (size) => ({ candidate: "a".repeat(1e6), phrases: ["a".repeat(size)] }),
    /101 phrases/,
  ],
  ["meteor", {}, 100, (size) => against("a".repeat(1e6), size), /101 references/],
  [
    "phraseCoverage",
    {},
    100,
    (size) => ({ candidate: "a".repeat(1e6), phrases: Array(size).fill("b") }),
    /101 phrases/,
  ],
  [
    "phraseFulfilment",
    {},
    100,
    (size) => ({ candidate: "", source: "a".repeat(1e6), phrases: [Array(size).fill("b")] }),
    /101 phrases/,
  ],
])("%s with %j allows %i and no more", (name, options, most, itemOf, message) => {
  const tally = metrics[name].tally(options);
  expect(() => tally.check(itemOf(most))).not.toThrow();
  expect(() => tally.check(itemOf(most + 1))).toThrow(refusal(message));
});

test("every way of calling a metric refuses two texts of 1 MB, and takes one beside a short text", async () => {
  const { editDistance } = metrics;
  const [a, b] = ["a", "b"].map((letter) => letter.repeat(1e6));
  const tooLong = refusal(/1,000,000 with 1,000,000 characters/);
  expect(() => editDistance({ candidate: a, references: [b] })).toThrow(tooLong);
  expect(() => editDistance.prepare([b])(a)).toThrow(tooLong);
  await expect(editDistance.corpus([{ candidate: a, references: [b] }])).rejects.toThrow(tooLong);
  expect(editDistance.prepare([b])("ab").distance).toBe(999_999);
});

test("metrics that take linear time have no limit on the pair", () => {
  for (const name of ["bleu", "chrf", "meteor", "unigramF1"]) {
    expect(() => metrics[name].tally().check(both(words(600_000)))).not.toThrow();
  }
});

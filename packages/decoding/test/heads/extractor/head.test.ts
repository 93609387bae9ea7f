import { expect, test } from "vitest";
import { candidatesOf } from "../../../src/heads/extractor/candidates.js";
import { FEATURE_VALUES, featuresOf } from "../../../src/heads/extractor/features.js";
import { Head, Pass } from "../../../src/heads/extractor/head.js";
import { bestCutOff, goldKeys, qualityOf } from "../../../src/heads/extractor/quality.js";
import { rankPhrases } from "../../../src/heads/extractor/trained.js";
import { seededRandom } from "../../../src/heads/split.js";

test("candidates are runs of words that cross no bracket or line, and repeats are one phrase", () => {
  const { keys, occurrences } = candidatesOf("New-York (new)\nold one");
  expect(keys).toEqual(["new", "new - york", "york", "old", "old one", "one"]);
  expect(occurrences).toHaveLength(7);
});

test("each feature stays in a range of its own", () => {
  const candidates = candidatesOf(`${"Ann ran, ".repeat(700)}東京 in 1999 ± U.S. ${"x ".repeat(700)}`);
  const features = featuresOf(candidates, "1999");
  const width = features.length / candidates.occurrences.length;
  const columns = new Map();
  for (const [at, value] of features.entries()) columns.set(value, (columns.get(value) ?? new Set()).add(at % width));
  expect([...columns.values()].filter(({ size }) => size > 1)).toEqual([]);
  expect(Math.max(...columns.keys())).toBeLessThan(FEATURE_VALUES);
});

test("the gradient is the loss's slope, over two rows of one source", () => {
  const random = seededRandom(1);
  const width = 3;
  const candidates = candidatesOf("Ann met Bo Ray in 1999, and Ann left.");
  const states = Float32Array.from({ length: candidates.words.length * width }, () => 4 * random() - 2);
  const head = Head.initial(width, random);
  const loss = (gradient?: Head) => {
    const pass = new Pass(head, candidates, states);
    const total =
      pass.learn(featuresOf(candidates, "1999"), new Set(["ann", "bo ray"]), gradient) +
      pass.learn(featuresOf(candidates, "Ann"), new Set(["1999"]), gradient);
    if (gradient) pass.finish(gradient);
    return total;
  };
  const gradient = new Head(width);
  loss(gradient);
  const sample = [...head.values.keys()].filter((at) => at % 7 === 0 || at === head.values.length - 1);
  const slopes = sample.map((at) => {
    const value = head.values[at];
    const [high, low] = [1e-6, -1e-6].map((nudge) => {
      head.values[at] = value + nudge;
      return [head.values[at], loss()];
    });
    head.values[at] = value;
    return (high[1] - low[1]) / (high[0] - low[0]);
  });
  expect(slopes.filter((slope) => Math.abs(slope) > 0.01).length).toBeGreaterThan(100);
  expect(Math.max(...slopes.map((slope, at) => Math.abs(slope - gradient.values[sample[at]])))).toBeLessThan(1e-4);
});

test("a phrase that overlaps a better one is left out", () => {
  const candidates = candidatesOf("New York won");
  const scores = { "new york": 2, york: 1, won: 0 };
  const logits = Float64Array.from(candidates.keys, (key) => scores[key] ?? -5);
  expect(rankPhrases(candidates, { logits, best: Int32Array.from(candidates.keys.keys()) })).toEqual([
    { text: "New York", start: 0, end: 8, score: expect.closeTo(0.8808, 4) },
    { text: "won", start: 9, end: 12, score: 0.5 },
  ]);
});

test("gold phrases are those that the source holds as words, in any case and spacing", () => {
  expect([...goldKeys("Start in NEW\u00a0York's port", ["new york", "art", "York 's", "Rome", " "])]).toEqual([
    "new york",
    "york ' s",
  ]);
});

test("quality pools the counts, and the best cut-off of each kind is found", () => {
  const ranking = (gold, ...phrases) => ({ gold, phrases: phrases.map(([score, correct]) => ({ score, correct })) });
  const rankings = [ranking(3, [0.9, true], [0.5, true], [0.1, false]), ranking(0, [0.31, false], [0.2, false])];
  expect(qualityOf(rankings, { maxPhrases: 1 })).toMatchObject({ precision: 1 / 2, recall: 1 / 3, f1: 0.4 });
  expect(bestCutOff(rankings, "count")).toMatchObject({ cutOff: { maxPhrases: 2 }, f1: 4 / 7 });
  expect(bestCutOff(rankings, "score")).toMatchObject({ cutOff: { minScore: 0.32 }, f1: 0.8 });
});

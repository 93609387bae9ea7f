import { likelihood } from "@steerbeam/metrics";
import { expect, test } from "vitest";
import { EOS, tableModel } from "./table-model.js";

const WORDS = [" a", " b", " c"];
const spell = (tokens) => tokens.map((token) => WORDS[token - 1]).join("");

test("texts get the scores of a fresh computation, and a shared prefix is computed once", async () => {
  const { model, score, stats } = tableModel(WORDS);
  const common = Array.from({ length: 200 }, (_, at) => 1 + (at % 3));
  const sequences = [[...common, 1], [2], [...common, 3, 3], [], common, [...common, 1]];
  const given = await model.likelihood("x", sequences.map(spell));
  expect(given.map(({ tokens }) => tokens)).toEqual(sequences.map(({ length }) => length + 1));
  for (const [at, tokens] of sequences.entries())
    expect(given[at].logProb).toBeCloseTo(score([...tokens, EOS], "x"), 3);
  expect(stats.rows).toBe(1 + 200 + 1 + 1 + 2);
  const [open] = await model.likelihood("x", [" a b"], { ended: false });
  expect(open.logProb).toBeCloseTo(score([1, 2], "x"), 5);
});

test("the metric pools its items' tokens", async () => {
  const { model, score } = tableModel(WORDS);
  const items = [
    { source: "x", candidate: " a b" },
    { source: "y", candidate: " c" },
    { source: "x", candidate: " b" },
  ];
  const total = score([1, 2, EOS], "x") + score([3, EOS], "y") + score([2, EOS], "x");
  expect(await likelihood.corpus(items, { model })).toMatchObject({
    tokens: 7,
    score: expect.closeTo(total / 7, 5),
    perplexity: expect.closeTo(Math.exp(-total / 7), 3),
  });
});

test.each([
  [["x", " a"], "INVALID_SOURCE"],
  [["x", [1]], "INVALID_SOURCE"],
  [["x", [" a".repeat(1000)]], "TEXT_TOO_LONG"],
  [["x", [" a"], { beams: 2 }], "INVALID_OPTION"],
])("%j is refused", async (args, code) => {
  await expect(tableModel(WORDS).model.likelihood(...args)).rejects.toMatchObject({ code });
});

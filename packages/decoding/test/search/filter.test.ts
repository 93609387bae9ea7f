import { expect, test } from "vitest";
import { tableModel } from "./table-model.js";

const WORDS = [" a", " b", " c", " d", " e", " Rome", " on"];
const FIRST = [0, 0.3, 0.2, 0.15, 0.13, 0.12, 0.1, 0];

/** "Rome" is the sixth likeliest first word, past a narrow beam's own reach. What follows it is `sureness` likely. */
const romeModel = (sureness) =>
  tableModel(WORDS, (tokens) => {
    const next = tokens[0] === 6 ? sureness : 0.2;
    const rest = [0, 1, 2, 3, 4, 5].map((token) => (token === 0 ? 0 : (1 - next) / 5));
    const row = tokens.length === 0 ? FIRST : tokens.length === 1 ? [...rest, 0, next] : [1, 0, 0, 0, 0, 0, 0, 0];
    return row.map((probability) => Math.log(probability + 1e-9));
  }).model;

const FILTER = { require: ["Rome"], enforce: "filter", beams: 2 };

test.each([
  [{}, " a on"],
  [{ filterRank: 6 }, " Rome on"],
  [{ filterRank: 0 }, " Rome on"],
  [{ filterRank: 0, filterProbability: 0.09 }, " Rome on"],
  [{ filterRank: 0, filterProbability: 0.11 }, " a on"],
  [{ filterRank: 5, filterProbability: 0.09 }, " a on"],
  [{ filterRank: 6, sample: true, topK: 2, seed: 1 }, " Rome on"],
])("the filter %j gives %j", async (options, text) => {
  const result = await romeModel(0.99).generate("x", { ...FILTER, ...options });
  expect(result).toMatchObject({ text, constraints: [{ met: text.includes("Rome") }], warnings: [] });
});

test("a phrase that passes must still win on likelihood, where strict search writes it regardless", async () => {
  const model = romeModel(0.3);
  expect((await model.generate("x", { ...FILTER, filterRank: 6 })).text).toBe(" a on");
  expect((await model.generate("x", { ...FILTER, enforce: "strict" })).text).toBe(" Rome on");
});

test("under the filter, phrases need not fit", async () => {
  const result = await romeModel(0.3).generate("x", { ...FILTER, require: ["Rome on a b"], maxNewTokens: 2 });
  expect(result.text).toBe(" a on");
});

test("a setting of the filter is refused without it", async () => {
  await expect(romeModel(1).generate("x", { filterRank: 3 })).rejects.toThrow(/`filterRank` acts only on the filter/);
});

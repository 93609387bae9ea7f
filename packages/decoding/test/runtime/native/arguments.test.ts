// No argument, and no graph, may take the addon out of bounds. `npm run test:sanitize` makes these tests strict.
import { nativeModel, packQueries } from "@steerbeam/core-native";
import fc from "fast-check";
import { expect, test } from "vitest";
import { build, ints, randomMatrices, range } from "./harness.js";

const ROWS = randomMatrices(1)(5, 12);
const LAYOUT = {
  heads: 2,
  key_heads: 2,
  head_size: 2,
  scale: 1,
  key_column: 4,
  value_column: 8,
  bias_reach: 0,
  window: 0,
  layer: 0,
};
const CACHE = { layers: 1, keyHeads: 2, headSize: 2 };
const NONE = ints([]);

const keep = async ({ node, table }) => node("KeepContext", [await table(ROWS)], LAYOUT);
const buildDecoder = () =>
  build(keep, async ({ node, table }) => {
    const input = await table(ROWS);
    return node("ContextAttention", [node("TreeAttention", [input, input], { ...LAYOUT, prompt: true })], LAYOUT);
  });

test("values of the wrong type are refused by name", async () => {
  const load = await buildDecoder();
  const { handle } = await load(CACHE);
  for (const other of [undefined, null, 1, {}, NONE]) expect(() => nativeModel.disposeModel(other)).toThrow(/^handle/);
  expect(() => nativeModel.openTrees(handle, [0], NONE, NONE)).toThrow(/^trees/);
  expect(() => nativeModel.step(handle, NONE, NONE, NONE)).toThrow(/^queries/);
  expect(() => nativeModel.encode(handle, NONE, {})).toThrow(/^tokens/);
  expect(() => nativeModel.closeTree(handle, 0.5)).toThrow(/^tree/);
  expect(() => nativeModel.packMatrix(new Float32Array(5), 2, 3, new Float32Array(), 8)).toThrow(/^weights/);
  expect(() => nativeModel.packMatrix(new Float32Array(), 0, 0, new Float32Array(), 8)).toThrow(/^A matrix/);
  expect(() => nativeModel.packMatrix(new Float32Array(1), 1, 1, new Float32Array(), 5)).toThrow(/8 bits or 4/);
  await expect(load({ threads: 0 })).rejects.toThrow(/^threads/);
  await expect(load({ weights: "no such file" })).rejects.toThrow(/no such file/);
  await expect(load({ sequenceGraph: Uint8Array.of(1, 2, 3) })).rejects.toThrow(/protobuf/i);
  await expect(nativeModel.closeTree(nativeModel.createModel(), 0)).rejects.toThrow(/not loaded/);
});

test.each([
  ["a tree that is not open", [[7, 0, 0, -1]], /Tree 7 is not open/],
  [
    "a tree in two places",
    [
      [0, 0, 0, -1],
      [1, 0, 0, -1],
      [0, 0, 1, 0],
    ],
    /together/,
  ],
  ["a negative slot", [[0, 0, -1, -1]], /slot is out of range/],
  ["a huge slot", [[0, 0, 2 ** 31 - 1, -1]], /slot is out of range/],
  [
    "a parent that was never written",
    [
      [0, 0, 0, -1],
      [0, 0, 1, 2],
    ],
    /no row wrote/,
  ],
  [
    "a row that is its own ancestor",
    [
      [0, 0, 0, -1],
      [0, 0, 1, 0],
      [0, 0, 0, 1],
    ],
    /written over/,
  ],
  ["a token outside the table", [[0, 5, 0, -1]], /outside the model's table/],
])("a step with %s is refused, and the next is served", async (_, rows, message) => {
  const model = await (await buildDecoder())(CACHE);
  await model.open([1], [2, 3]);
  const before = await model.step([[1, 4, 0, -1]], 4);
  await expect(model.step(rows, 4)).rejects.toThrow(message);
  expect(await model.step([[1, 4, 0, -1]], 4)).toEqual(before);
});

test.each([
  ["Norm", { width: 12, gains: 1 << 20, biased: false, epsilon: 0, centred: true }, /outside the file/],
  ["Norm", { width: 13, gains: 0, biased: false, epsilon: 0, centred: true }, /wrong width/],
  ["Linear", { outputs: 64, inputs: 12, bits: 8, matrix: 0, wide: false, activation: "none" }, /outside the file/],
  ["FloatLinear", { outputs: 1, inputs: 12, weights: 0, biases: 0, activation: "none" }, /outside the file/],
  ["FloatLinear", { outputs: 1, inputs: 1, weights: 0, biases: 0, activation: "cube" }, /no activation named cube/],
  ["KeepContext", { ...LAYOUT, layer: 1 }, /does not fit the cache/],
  ["KeepContext", { ...LAYOUT, value_column: 9 }, /do not fit/],
  ["ContextAttention", { ...LAYOUT, key_heads: 3 }, /multiple/],
  ["ContextAttention", { ...LAYOUT, heads: -2 }, /heads is out of range/],
])("a %s node that does not fit is refused", async (operator, attributes, message) => {
  const load = await build(async ({ node, table }) => node(operator, [await table([...ROWS, ...ROWS])], attributes));
  await expect(load(CACHE).then((model) => model.open([1, 2]))).rejects.toThrow(message);
});

test("random calls, all at once, each succeed or fail by themselves", async () => {
  const { handle } = await (await buildDecoder())({ ...CACHE, threads: 2 });
  const small = (min, max) => fc.integer({ min, max });
  const list = (min, max) => fc.array(small(min, max), { maxLength: 4 });
  const row = fc.tuple(small(0, 1), small(0, 5), small(-1, 20), fc.oneof(fc.constant(-1), small(-2, 20)));
  const calls = fc.oneof(
    fc
      .tuple(small(0, 1), list(0, 5))
      .map(([tree, tokens]) => ["openTrees", ints([tree]), ints([tokens.length]), ints(tokens)]),
    fc.tuple(list(0, 1), list(-1, 2), list(0, 4)).map((lists) => ["openTrees", ...lists.map(ints)]),
    fc
      .tuple(fc.array(row, { maxLength: 3 }), list(-1, 2), small(0, 2))
      .map(([rows, outputs, asked]) => [
        "step",
        ints(rows.flat()),
        ints(outputs),
        packQueries(range(asked).map((index) => [index, { count: 2 }])),
      ]),
    fc
      .tuple(list(0, 2), list(0, 4))
      .map(([lengths, tokens]) => [
        "encode",
        ints(lengths),
        { tokens: ints(tokens), positions: NONE, types: NONE, shiftedTokens: NONE, picked: NONE },
      ]),
    fc.constant(["closeTree", 1]),
  );
  const sample = [...fc.sample(calls, { numRuns: 3000, seed: 1 }), ["disposeModel"], ["closeTree", 0]];
  const outcomes = await Promise.allSettled(sample.map(([name, ...values]) => nativeModel[name](handle, ...values)));
  const steps = outcomes.filter((_, index) => sample[index][0] === "step" && sample[index][1].length > 0);
  expect(new Set(steps.map(({ status }) => status))).toEqual(new Set(["fulfilled", "rejected"]));
});

import { supportedIsas } from "@steerbeam/core-native";
import { describe, expect, test } from "vitest";
import { build, largestError, randomMatrices, range } from "./harness.js";
import { attend } from "./twins.js";

const TOKENS = 23;
const REACH = 4;
/** Heads, key heads and head size. */
const SHAPES = [
  [1, 1, 1],
  [4, 2, 5],
  [2, 2, 64],
  [3, 1, 80],
  [1, 1, 128],
];
/** For values up to 3: a few units in the last place of fp16, and a few dozen in that of a float. */
const FORMATS = supportedIsas.flatMap((isa) => [
  [isa, "16 bits", 5e-3],
  [isa, "floats", 1e-5],
]);

const text = (length, seed) => range(length).map((i) => (i * i + seed * (i + 1)) % TOKENS);

/** A table of each token's queries, keys and values, and one of relative biases. */
function randomHeads(heads, keyHeads, size) {
  const random = randomMatrices(size);
  const layout = {
    heads,
    key_heads: keyHeads,
    head_size: size,
    scale: 2 / Math.sqrt(size),
    key_column: heads * size,
    value_column: (heads + keyHeads) * size,
    bias_reach: 0,
    window: 0,
  };
  const biases = random(heads, 2 * REACH + 1);
  return {
    layout,
    rows: random(TOKENS, (heads + 2 * keyHeads) * size),
    biased: async (store) => ({ ...layout, bias: await store(biases), bias_reach: REACH }),
    biasAt: (position) => (head, j) => biases[head][REACH + Math.max(-REACH, Math.min(REACH, j - position))],
    cache: { layers: 2, keyHeads, headSize: size },
  };
}

/** Keeps the context in layer 1 of 2. */
const buildDecoder = ({ rows, layout }, step) =>
  build(
    async ({ node, table }) => node("KeepContext", [await table(rows)], { ...layout, layer: 1 }),
    async ({ node, store, table }) => step(node, await table(rows), store),
  );

/** Grows a bushy tree over many steps, some of them on slots used before. Gives each row's output and its path's tokens. */
async function grow(model, width, tree, slotOf = (node) => node) {
  const paths = new Map([[-1, []]]);
  const steps = [
    [
      [0, -1],
      [1, 0],
      [2, 0],
    ],
    ...range(12).map((i) => [
      [3 + 2 * i, 1 + 2 * i],
      [4 + 2 * i, 1 + i],
    ]),
    [
      [26, 25],
      [24, 26],
    ],
  ];
  const grown = [];
  for (const [index, step] of steps.entries()) {
    const rows = step.map(([node, parent]) => {
      const token = (7 * node + index) % TOKENS;
      paths.set(node, [...paths.get(parent), token]);
      return [tree, token, slotOf(node), parent < 0 ? -1 : slotOf(parent)];
    });
    const outputs = await model.step(rows, width);
    grown.push(...step.map(([node], i) => ({ output: outputs[i], path: paths.get(node) })));
  }
  return grown;
}

describe.each(FORMATS)("on %s in %s", (isa, format, TOLERANCE) => {
  const floats = format === "floats";
  describe.each(SHAPES)("with %i heads over %i of size %i", (...shape) => {
    const heads = randomHeads(...shape);
    const { rows, layout, biased, biasAt, cache } = heads;
    const width = layout.key_column;
    const of = (tokens) => tokens.map((token) => rows[token]);

    test.each([false, true])("attention stays within each sequence, causal: %s", async (causal) => {
      const load = await build(async ({ node, store, table }) => {
        const input = await table(rows);
        return node("SequenceAttention", [input, input], { ...(await biased(store)), causal });
      });
      const sequences = [text(1, 1), text(267, 2), text(16, 3)];
      const expected = sequences.flatMap((tokens) =>
        tokens.map((token, i) => attend(layout, rows[token], of(causal ? tokens.slice(0, i + 1) : tokens), biasAt(i))),
      );
      const actual = await (await load({ isa, floats, threads: 3 })).encode(...sequences);
      expect(largestError(actual, expected)).toBeLessThan(TOLERANCE);
      expect(largestError(await (await load({ isa, floats })).encode(sequences[2]), actual.slice(268))).toBe(0);
    });

    test.each([6, 21])("a window of %i hides what is farther, within a sequence and along a path", async (window) => {
      const tokens = text(75, 2);
      const near = (list, i, end) => attend(layout, rows[list[i]], of(list.slice(Math.max(0, i + 1 - window), end)));
      const within = await build(async ({ node, table }) => {
        const input = await table(rows);
        return node("SequenceAttention", [input, input], { ...layout, window, causal: false });
      });
      const expected = tokens.map((_, i) => near(tokens, i, i + window));
      expect(largestError(await (await within({ isa, floats })).encode(tokens), expected)).toBeLessThan(TOLERANCE);

      const load = await buildDecoder(heads, (node, input) =>
        node("TreeAttention", [input, input], { ...layout, window, layer: 1, prompt: true }),
      );
      const model = await load({ isa, floats, ...cache, prompt: true });
      await model.open(tokens);
      for (const { output, path } of await grow(model, width, 0)) {
        const all = [...tokens, ...path];
        expect(largestError([output], [near(all, all.length - 1)])).toBeLessThan(TOLERANCE);
      }
    });

    test("each row attends to its own tree's source", async () => {
      const load = await buildDecoder(heads, (node, input) =>
        node("ContextAttention", [input], { ...layout, layer: 1 }),
      );
      const sources = [text(131, 1), text(1, 2)];
      const model = await load({ isa, floats, ...cache, threads: 2 });
      await model.open(...sources);
      const step = [[1, 3, 0, -1], ...range(8).map((slot) => [0, slot, slot, -1])];
      const actual = await model.step(step, width);
      expect(
        largestError(
          actual,
          step.map(([tree, token]) => attend(layout, rows[token], of(sources[tree]))),
        ),
      ).toBeLessThan(TOLERANCE);
      expect(await model.step([step[5]], width)).toEqual([actual[5]]);
    });

    test("each row attends to its ancestors, with a bias by distance, whatever their slots", async () => {
      const load = await buildDecoder(heads, async (node, input, store) =>
        node("TreeAttention", [input, input], { ...(await biased(store)), layer: 1, prompt: false }),
      );
      const model = await load({ isa, floats, ...cache, threads: 2 });
      await model.open([1], [2, 3]);
      const grown = await grow(model, width, 0);
      const expected = grown.map(({ path }) => attend(layout, rows[path.at(-1)], of(path), biasAt(path.length - 1)));
      expect(
        largestError(
          grown.map(({ output }) => output),
          expected,
        ),
      ).toBeLessThan(TOLERANCE);
      expect(await grow(model, width, 1, (node) => (node * 37) % 101)).toEqual(grown);
    });

    test("a prompt comes before the ancestors, and may be empty", async () => {
      const load = await buildDecoder(heads, (node, input) =>
        node("TreeAttention", [input, input], { ...layout, layer: 1, prompt: true }),
      );
      const prompts = [[], text(19, 1)];
      const model = await load({ isa, floats, ...cache, prompt: true });
      await model.open(...prompts);
      for (const [tree, prompt] of prompts.entries()) {
        const grown = await grow(model, width, tree);
        const expected = grown.map(({ path }) => attend(layout, rows[path.at(-1)], of([...prompt, ...path])));
        expect(
          largestError(
            grown.map(({ output }) => output),
            expected,
          ),
        ).toBeLessThan(TOLERANCE);
      }
    });
  });

  test("thousands of equal tokens, with values beyond fp16, overflow no sum", async () => {
    const { layout } = randomHeads(1, 1, 2);
    const load = await build(async ({ node, table }) => {
      const input = await table([[300, 300, 300, 300, 1e6, -1e6]]);
      return node("SequenceAttention", [input, input], { ...layout, causal: true });
    });
    const actual = await (await load({ isa, floats })).encode(new Array(2000).fill(0));
    expect(
      largestError(
        actual,
        actual.map(() => [1e6, -1e6]),
      ),
    ).toBeLessThan(1e6 * TOLERANCE);
  });
});

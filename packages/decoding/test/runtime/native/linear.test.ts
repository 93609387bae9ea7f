import { nativeModel, supportedIsas } from "@steerbeam/core-native";
import { describe, expect, test } from "vitest";
import { build, flat, largestError, randomMatrices, range } from "./harness.js";
import { ACTIVATIONS, dot, normalise, rotate } from "./twins.js";

const product = (rows, weights) => rows.map((row) => weights.map((column) => dot(row, column)));

const buildProduct = (rows, weights) =>
  build(async ({ node, matrix, table }) =>
    node("Linear", [await table(rows)], { ...(await matrix(weights)), activation: "none" }),
  );

describe.each(supportedIsas)("on %s", (isa) => {
  test.each([
    [1, 1, 1],
    [5, 7, 3],
    [6, 16, 64],
    [13, 130, 65],
    [40, 515, 200],
  ])("%i rows of %i values times %i columns are near the exact product", async (count, inputs, outputs) => {
    const random = randomMatrices(inputs);
    const [rows, weights] = [random(count, inputs), random(outputs, inputs, inputs ** -0.5)];
    const model = await (await buildProduct(rows, weights))({ isa });
    expect(largestError(await model.encode(range(count)), product(rows, weights))).toBeLessThan(0.08);
  });

  test("the largest bytes on both sides neither saturate nor overflow", async () => {
    const signs = [1, -1].map((sign) => new Array(16384).fill(sign));
    const model = await (await buildProduct(signs, signs))({ isa });
    expect(largestError(await model.encode([0, 1]), product(signs, signs))).toBeLessThan(0.01);
  });

  test.each([1, 4, 13, 60])("sums on either side of the 16-bit limit are right, in %i rows", async (count) => {
    // The 64s fix the scale. Sixteen products of 127 with 16 fit in 16 bits, and with 17 they do not.
    const levels = [16, 17, -16, -17, 3];
    const rows = range(count).map((row) => range(112).map((i) => (i < 32 ? 64 : levels[Math.floor(row / 6) % 5])));
    const signs = [1, -1].map((sign) => new Array(112).fill(sign));
    const model = await (await buildProduct(rows, signs))({ isa });
    // An overflow is off by 516, and rounding to 127 levels by up to 21.
    expect(largestError(await model.encode(range(count)), product(rows, signs))).toBeLessThan(21);
  });

  test("a few huge values in a row cost the others little precision", async () => {
    const random = randomMatrices(1);
    const rows = random(8, 256);
    // Weights that round exactly, so that the error is the rows' alone.
    const weights = random(32, 256).flatMap((row) =>
      [1, -1].map((sign) => row.map((x) => (x > 0 ? sign : -sign) / 16)),
    );
    // Two share a group of four. One scale for the whole row would give errors near 1.
    for (const row of rows) Object.assign(row, { 4: 150, 5: -120, 255: 90 });
    const model = await (await buildProduct(rows, weights))({ isa });
    expect(largestError(await model.encode(range(8)), product(rows, weights))).toBeLessThan(0.1);
  });

  test("zeros give zeros, and a value that is not finite spoils its own row alone", async () => {
    const rows = [
      [0, 0, 0],
      [1, Number.NaN, 2],
      [Number.POSITIVE_INFINITY, 0, 0],
      [1, 1, 1],
    ];
    const model = await (
      await buildProduct(rows, [
        [2, 0, 2],
        [0, 0, 0],
      ])
    )({ isa });
    const spoilt = [Number.NaN, Number.NaN];
    expect(await model.encode(range(4))).toEqual([
      [0, 0],
      spoilt,
      spoilt,
      [expect.closeTo(4, 4), expect.closeTo(0, 4)],
    ]);
  });

  test.each([Number.NaN, 3e38])("a damaged matrix, with %d for an input's scale, gives NaN", async (scale) => {
    const packed = nativeModel.packMatrix(Float32Array.of(1, 2, -1, -2), 2, 2, new Float32Array(), 8);
    new Float32Array(packed.buffer)[0] = scale;
    const shape = { outputs: 2, inputs: 2, bits: 8, leaders: 0, wide: 1, activation: "none" };
    const load = await build(async ({ node, store, table }) =>
      node("Linear", [await table([[5, 1]])], { ...shape, matrix: await store(packed) }),
    );
    expect(await (await load({ isa })).encode([0])).toEqual([[Number.NaN, Number.NaN]]);
  });

  test.each(Object.keys(ACTIVATIONS))(
    "the bias, %s, the gate and the residual apply in that order",
    async (activation) => {
      const biases = [-1e4, -90, ...range(97).map((i) => (i - 48) / 8), 90];
      const [gate, residual] = randomMatrices(2)(2, biases.length);
      const load = await build(async ({ node, matrix, table }) => {
        const stored = await matrix(
          biases.map(() => [0]),
          biases,
        );
        return node("Linear", [await table([[0]]), await table([gate]), await table([residual])], {
          ...stored,
          activation,
        });
      });
      const [actual] = await (await load({ isa })).encode([0]);
      const expected = biases.map((bias, i) => ACTIVATIONS[activation](bias) * gate[i] + residual[i]);
      const errors = expected.map((value, i) => Math.abs(actual[i] - value) / Math.max(1, Math.abs(value)));
      expect(Math.max(...errors)).toBeLessThan(5e-6);
    },
  );

  test.each([
    [3, 21, 5],
    [250, 530, 70],
  ])(
    "a product in floats of %i rows, %i by %i, is exact to their precision, in any batch",
    async (count, inputs, outputs) => {
      const random = randomMatrices(6);
      const [rows, weights] = [random(count, inputs), random(outputs, inputs, inputs ** -0.5)];
      const [[biases], gate, residual] = [random(1, outputs), random(count, outputs), random(count, outputs)];
      const load = await build(async ({ node, store, table }) => {
        const packed = await store(nativeModel.packFloats(flat(weights), outputs, inputs));
        const attributes = { outputs, inputs, weights: packed, biases: await store(biases), activation: "tanh" };
        return node("FloatLinear", [await table(rows), await table(gate), await table(residual)], attributes);
      });
      const expected = product(rows, weights).map((row, r) =>
        row.map((x, i) => Math.tanh(x + biases[i]) * gate[r][i] + residual[r][i]),
      );
      const actual = await (await load({ isa, threads: 3 })).encode(range(count));
      expect(largestError(actual, expected)).toBeLessThan(1e-5);
      expect(await (await load({ isa })).encode([count - 1])).toEqual(actual.slice(-1));
    },
  );

  test("a row's product is the same to the bit in any batch and on any number of threads", async () => {
    const random = randomMatrices(3);
    const load = await buildProduct(
      random(9, 2100).map((row) => row.map((x) => x ** 5)),
      random(130, 2100),
    );
    const single = await load({ isa });
    const alone = [];
    for (const token of range(9)) alone.push(...(await single.encode([token])));
    // Enough rows for several sweeps over the weights.
    const tokens = range(400).map((i) => (i * i) % 9);
    const batched = await (await load({ isa, threads: 3 })).encode(tokens);
    expect(
      largestError(
        batched,
        tokens.map((token) => alone[token]),
      ),
    ).toBe(0);
  });

  test.each([
    [1, true],
    [19, true],
    [19, false],
    [64, false],
  ])("a norm of width %i, centred: %s", async (width, centred) => {
    const [gains, biases, ...rows] = randomMatrices(4)(6, width).map((row) => row.map((x) => Math.fround(x + 3)));
    const load = await build(async ({ node, store, table }) => {
      const stored = { gains: await store(gains), biases: await store(biases) };
      return node("Norm", [await table(rows)], { ...stored, width, biased: centred, epsilon: 0.01, centred });
    });
    const expected = rows.map((row) => normalise(row, gains, centred ? biases : undefined, 0.01, centred));
    expect(largestError(await (await load({ isa })).encode(range(4)), expected)).toBeLessThan(1e-5);
  });

  test.each([1, 5, 32])("rotary positions turn %i pairs of the leading heads", async (pairs) => {
    const rows = randomMatrices(5)(7, 3 * 2 * pairs);
    const frequencies = range(pairs).map((i) => 0.8 ** i);
    const load = await build(async ({ node, store, table }) =>
      node("Rotary", [await table(rows), "positions"], {
        heads: 2,
        head_size: 2 * pairs,
        pairs,
        gain: { float: 1 },
        frequencies: await store(frequencies),
      }),
    );
    const expected = rows.map((row, position) => rotate(row, position, 2, frequencies));
    expect(largestError(await (await load({ isa })).encode(range(7)), expected)).toBeLessThan(1e-5);
  });
});

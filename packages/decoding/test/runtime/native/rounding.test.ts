// Where a rounded product spends its bits: spikes, nibbles and the leading logits.
import { nativeModel, supportedIsas } from "@steerbeam/core-native";
import { describe, expect, test } from "vitest";
import { build, flat, largestError, randomMatrices, range } from "./harness.js";
import { dot } from "./twins.js";

const product = (rows, weights) => rows.map((row) => weights.map((column) => dot(row, column)));
const size = (matrix) => Math.sqrt(matrix.flat().reduce((sum, x) => sum + x * x, 0));
const relativeError = (actual, expected) =>
  size(actual.map((row, r) => row.map((x, i) => x - expected[r][i]))) / size(expected);

const buildProduct = (rows, weights, bits, biases = [], leaders = 0) =>
  build(async ({ node, matrix, store, table }) =>
    node("Linear", [await table(rows)], {
      ...(await matrix(weights, biases, bits)),
      activation: "none",
      leaders,
      table: await store(weights),
    }),
  );

describe.each(supportedIsas)("on %s", (isa) => {
  test.each([
    [8, 0.03],
    [4, 0.16],
  ])("in %i bits, an output with huge weights is as exact as the rest", async (bits, tolerance) => {
    const random = randomMatrices(1);
    const [rows, weights] = [random(40, 256), random(130, 256)];
    // Rounded with these, the other weights would be 0, and the error as large as what they add.
    const spiked = [3, 63, 64, 129];
    for (const output of spiked) Object.assign(weights[output], { 7: 900, [100 + output]: -400 });
    const actual = await (await (await buildProduct(rows, weights, bits))({ isa })).encode(range(40));
    const expected = product(rows, weights);
    for (const output of spiked) {
      const errors = actual.map((row, r) => row[output] - expected[r][output]);
      expect(size(errors) / size(expected.map((row) => row[0]))).toBeLessThan(tolerance);
    }
  });

  test.each([
    [1, 33, 70],
    [4, 64, 64],
    [5, 130, 65],
    [40, 515, 200],
  ])("%i rows of %i values times %i columns of nibbles have the error of 16 levels", async (count, inputs, outputs) => {
    const random = randomMatrices(inputs);
    const [rows, weights] = [random(count, inputs), random(outputs, inputs)];
    const actual = await (await (await buildProduct(rows, weights, 4))({ isa })).encode(range(count));
    const error = relativeError(actual, product(rows, weights));
    // No code of 4.5 bits can give normal values less than 2^-4.5.
    expect(error).toBeGreaterThan(0.03);
    expect(error).toBeLessThan(0.1);
  });

  test("nibbles give the same bits read directly as widened, with outliers in the rows", async () => {
    const random = randomMatrices(3);
    const rows = random(9, 2100).map((row) => row.map((x) => x ** 5));
    const load = await buildProduct(rows, random(130, 2100), 4);
    const tokens = range(400).map((i) => i % 9);
    const batched = await (await load({ isa, threads: 3 })).encode(tokens);
    const single = await load({ isa });
    for (const count of range(8)) expect(await single.encode(range(count + 1))).toEqual(batched.slice(0, count + 1));
    expect(batched.slice(-13, -4)).toEqual(batched.slice(0, 9));
  });

  test.each([40, 256, 1500])("of %i logits, the leaders are exact and the others stay rounded", async (outputs) => {
    const random = randomMatrices(outputs);
    const [rows, weights, [biases]] = [random(3, 70), random(outputs, 70, 0.1), random(1, outputs)];
    const run = async (leaders) =>
      (await (await buildProduct(rows, weights, 4, biases, leaders))({ isa, threads: 2 })).encode(range(3));
    const [rounded, mended] = [await run(0), await run(5)];
    const expected = product(rows, weights).map((row, r) => {
      const fifth = rounded[r].toSorted((a, b) => b - a)[4];
      return row.map((x, i) => (rounded[r][i] >= fifth ? x + biases[i] : rounded[r][i]));
    });
    expect(largestError(mended, expected)).toBeLessThan(1e-5);
    expect(largestError(rounded, expected)).toBeGreaterThan(1e-2);
  });
});

test("a matrix whose spike lies outside it is refused", async () => {
  const packed = nativeModel.packMatrix(flat([[1, 2]]), 1, 2, new Float32Array(), 8);
  const last = new DataView(packed.buffer, packed.length - 12);
  last.setUint32(4, 2, true);
  last.setFloat32(8, 1, true);
  const shape = { outputs: 1, inputs: 2, bits: 8, leaders: 0, wide: 0, activation: "none" };
  const load = await build(async ({ node, store, table }) =>
    node("Linear", [await table([[5, 1]])], { ...shape, matrix: await store(packed) }),
  );
  await expect(load()).rejects.toThrow(/spikes are out of place/);
});

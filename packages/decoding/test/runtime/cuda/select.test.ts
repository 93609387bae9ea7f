import { nativeModel } from "@steerbeam/core-native";
import fc from "fast-check";
import { expect, test } from "vitest";
import { flat, queriesOver } from "../../../../core-native/test/queries.js";
import { selectTwin } from "../../../../core-native/test/twins/select.mjs";
import { seededRandom } from "../../../src/heads/split.js";
import { tableModel } from "./harness.js";

/** Rows that are peaked, nearly flat, full of ties, and mostly impossible. */
function rowsOf(size: number): Float32Array[] {
  const random = seededRandom(size);
  const kinds = [
    () => 30 * random() ** 8,
    () => random() - 100,
    () => Math.floor(4 * random()) - 2,
    (token: number) => (token % 97 === 0 ? random() : -Infinity),
  ];
  return kinds.map((logit) => Float32Array.from({ length: size }, (_, token) => logit(token)));
}

test.each([1, 5, 200, 3000])("over %i tokens, queries that share a step get a whole row's answers", async (size) => {
  const rows = rowsOf(size);
  const model = await tableModel(Float32Array.from(rows.flatMap((row) => [...row])), size);
  const query = queriesOver(size, {
    temperature: [0.5, 1, 2.5],
    topK: [0, 0, 1, 7, 50],
    topP: [0, 0.31379, 0.93173, 1],
    unsampled: 3,
  });
  const steps = fc.array(fc.tuple(fc.nat(rows.length - 1), query), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(steps, async (queries) => {
    const expected = queries.map(([row, each]) => flat(selectTwin(rows[row], each)).map((x) => expect.closeTo(x, 3)));
    expect((await model.ask(queries)).map(flat)).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 120, endOnFailure: true });
});

const sampled = (topK: number, topP: number) => ({
  count: 2,
  sampling: { temperature: 0.8, topK, topP, keep: 1, seed: 3 },
});

test.each([
  ["a beam's candidates", { count: 8, normalise: true, scored: [1, 2, 3] }],
  ["top-k", sampled(50, 0.9)],
  ["a nucleus", sampled(0, 0.9)],
  ["a draw from all tokens", sampled(0, 1)],
])("the bytes that come back for %s follow neither the vocabulary nor the edits", async (_, query) => {
  const counts = new Set<number>();
  for (const size of [1000, 100_000]) {
    const model = await tableModel(
      Float32Array.from({ length: size }, (_, token) => -2 * Math.log(1 + token)),
      size,
    );
    for (const edited of [0, 500]) {
      const tokens = Array.from({ length: edited }, (_, index) => 100 + index);
      await model.ask([[0, { ...query, banned: tokens, penalty: { factor: 1.2, tokens } }]]);
      counts.add(model.bytesBack());
    }
  }
  expect(counts.size).toBe(1);
  expect([...counts][0]).toBeGreaterThan(16 * query.count);
  expect([...counts][0]).toBeLessThan(2200);
});

test.each([Number.NaN, Infinity])("a row that holds %s is refused", async (value) => {
  const model = await tableModel(new Float32Array(300).fill(value, 17, 18), 300);
  await expect(model.ask([[0, { count: 1 }]])).rejects.toThrow(/not finite/);
});

test("no step takes the addon out of bounds", async () => {
  const model = await tableModel(Float32Array.of(1, 2, 3, 4), 2);
  const numbers = fc.int32Array({ min: -2, max: 5, maxLength: 3 });
  const place = fc.oneof(fc.integer({ min: -2, max: 3 }), fc.constantFrom(2 ** 31 - 1, -(2 ** 31)));
  const rows = fc.array(fc.tuple(fc.constantFrom(0, 0, 1), fc.nat(1), place, place), { maxLength: 4 });
  const property = fc.asyncProperty(rows, numbers, async (given, outputs) => {
    const stepping = nativeModel.step(model.handle, Int32Array.from(given.flat()), outputs, new Float64Array());
    await stepping.catch((error) => expect(error.message).toMatch(/row|Tree|shape/i));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  expect((await model.ask([[1, { count: 1 }]]))[0].ranked[0]).toMatchObject({ token: 1, score: 4 });
});

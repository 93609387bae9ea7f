import { supportedIsas } from "@steerbeam/core-native";
import { describe, expect, test } from "vitest";
import { packPositions } from "../../../src/runtime/backends/native/position-table.js";
import { build, flat, ints, largestError, randomMatrices, range } from "./harness.js";
import { attend, dot } from "./twins.js";

const TOKENS = 23;
const FORMATS = supportedIsas.flatMap((isa) => [
  [isa, "16 bits", 5e-3],
  [isa, "floats", 2e-5],
]);
/** Heads, head size, positions and reach. Buckets are shared in some, and skipped in others. */
const SHAPES = [
  [1, 1, 1, 0],
  [3, 5, 7, 9],
  [2, 64, 128, 100],
  [1, 80, 200, 60],
];

const text = (length, seed) => range(length).map((i) => (i * i + seed * (i + 1)) % TOKENS);

function randomLayer(heads, size, positions, reach) {
  const random = randomMatrices(size);
  const width = heads * size;
  const [rows, keys, queries] = [random(TOKENS, 3 * width), random(positions, width), random(positions, width)];
  const buckets = range(2 * reach + 1).map((column) => Math.round((positions - 1) * (1 - column / (2 * reach || 1))));
  const layout = {
    heads,
    key_heads: heads,
    head_size: size,
    scale: 1 / Math.sqrt(size),
    key_column: width,
    value_column: 2 * width,
    bias_reach: 0,
    window: 0,
  };
  const part = (row, head) => row.slice(head * size, (head + 1) * size);
  return {
    build: (changes = {}, stored = buckets) =>
      build(async ({ node, store, table }) => {
        const input = await table(rows);
        return node("DisentangledAttention", [input, input], {
          ...layout,
          positions,
          reach,
          position_keys: await store(packPositions(flat(keys), { count: heads, size })),
          position_queries: await store(packPositions(flat(queries), { count: heads, size })),
          buckets: await store(ints(stored)),
          ...changes,
        });
      }),
    twin(tokens) {
      const seen = tokens.map((token) => rows[token]);
      return seen.map((row, i) =>
        attend(layout, row, seen, (head, j) => {
          const bucket = buckets[reach + Math.max(-reach, Math.min(reach, j - i))];
          const fromQuery = dot(part(row, head), part(keys[bucket], head));
          return layout.scale * (fromQuery + dot(part(seen[j], heads + head), part(queries[bucket], head)));
        }),
      );
    },
  };
}

describe.each(SHAPES)("with %i heads of size %i, %i positions and a reach of %i", (...shape) => {
  const layer = randomLayer(...shape);
  const sequences = [text(1, 1), text(131, 2), text(16, 3)];
  const expected = sequences.flatMap(layer.twin);

  test.each(FORMATS)("scores gain both terms of their position, on %s in %s", async (isa, format, tolerance) => {
    const load = await layer.build();
    const floats = format === "floats";
    const actual = await (await load({ isa, floats, threads: 3 })).encode(...sequences);
    expect(largestError(actual, expected)).toBeLessThan(tolerance);
    expect(largestError(await (await load({ isa, floats })).encode(sequences[2]), actual.slice(132))).toBe(0);
  });
});

test.each([
  [{ positions: 0 }, undefined, /positions is out of range/],
  [{ positions: 1 << 20 }, undefined, /outside the file/],
  [{ position_keys: 1 << 20 }, undefined, /outside the file/],
  [{ position_queries: 4 }, undefined, /outside the file/],
  [{ reach: 1 << 20 }, undefined, /outside the file/],
  [{ reach: -1 }, undefined, /reach is out of range/],
  [{ key_heads: 1 }, undefined, /no grouped heads/],
  [{ bias: 0, bias_reach: 1 }, undefined, /relative bias/],
  [{ value_column: 9 }, undefined, /do not fit/],
  [{}, [3, 1, 0], /within the positions/],
  [{}, [2, 1, -1], /within the positions/],
  [{}, [1, 2, 0], /never rise/],
])("a node with %j and the buckets %j is refused", async (changes, buckets, message) => {
  const load = await randomLayer(2, 2, 3, 1).build(changes, buckets);
  await expect(load().then((model) => model.encode([1, 2]))).rejects.toThrow(message);
});

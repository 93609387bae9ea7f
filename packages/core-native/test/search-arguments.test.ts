// No argument may crash the addon: each call here either works or throws an Error.
import fc from "fast-check";
import { expect, test } from "vitest";
import { addon } from "../src/addon.js";
import { packQueries } from "../src/index.js";

const junk = fc.oneof(
  fc.anything({ withTypedArray: true, withBigInt: true, maxDepth: 1 }),
  fc.integer({ min: -2, max: 9 }),
  fc.int32Array(),
  fc.int32Array({ min: -1, max: 4 }),
  fc.float64Array(),
  fc.float32Array(),
  fc.uint8Array(),
);

const matcherArguments = () => [
  Uint8Array.of(65, 98, 97, 98),
  Int32Array.of(2, 0, 1, 1, 4),
  Int32Array.of(1, 1),
  Int32Array.of(97, 123),
  Int32Array.of(65, 97),
];
const matcher = new addon.PhraseMatcher(...matcherArguments());
const query = {
  count: 2,
  banned: [1],
  biases: [[0, 1]],
  scored: [2],
  sampling: { temperature: 1, topK: 2, topP: 0.5, keep: 1, seed: 1 },
};

test.each([
  ["select", addon.select, [new Float32Array(6), 3, packQueries([[1, query]]), "portable"]],
  ["allocateBanks", addon.allocateBanks, [new Float64Array(2), Int32Array.of(0, 1), 2, 1]],
  [
    "new PhraseMatcher",
    (...args) => new addon.PhraseMatcher(...args).advance(0, Uint8Array.of(97, 98), 0, 2),
    matcherArguments(),
  ],
  ["advance", (...args) => matcher.advance(...args), [0, Uint8Array.of(97, 200), 0, 2]],
  ["confirmed", (...args) => matcher.confirmed(...args), [0]],
  ["describe", (...args) => matcher.describe(...args), [0]],
])("%s survives any argument", (_, call, good) => {
  expect(call(...good)).toBeDefined();
  let refused = 0;
  for (const [place, value, inside] of fc.sample(fc.tuple(fc.nat(), junk, fc.nat()), { seed: 4, numRuns: 3000 })) {
    const args = structuredClone(good);
    const target = args[place % args.length];
    // Replace a whole argument, or one number within it.
    if (typeof value === "number" && ArrayBuffer.isView(target)) target[inside % target.length] = value;
    else args[place % args.length] = value;
    try {
      call(...args);
    } catch (error) {
      expect(error.message).toBeTruthy();
      refused++;
    }
  }
  expect(refused).toBeGreaterThan(1000);
});

test("a method refuses a foreign receiver", () => {
  expect(() => matcher.describe.call({}, 0)).toThrow(TypeError);
});

// The arithmetic, on vectors simple enough to work out by hand. The decoding package checks it on real models.
import { expect, test } from "vitest";
import { bertScore } from "../src/index.js";
import { expectClose, triple } from "./helpers.js";

// a·b = 0.6, a·c = 0 and b·c = 0.64 at unit length. The special token, 0, is at 0.6 to c and at 0 to the others.
const VECTORS = [
  [0, 0, 1],
  [2, 0, 0],
  [3, 4, 0],
  [0, 8, 6],
];
const embedder = {
  name: "toy",
  layer: 1,
  precision: "fp32",
  async tokenize(text) {
    const ids = [...text].map((letter) => " abc".indexOf(letter));
    return { ids: Int32Array.of(0, ...ids.slice(0, 510), 0), dropped: Math.max(0, ids.length - 510) };
  },
  embedTokens: async (sequences) => sequences.map((ids) => Float32Array.from([...ids].flatMap((id) => VECTORS[id]))),
};

const harmonic = (p, r) => [p, r, (2 * p * r) / (p + r)];
const near = (result, expected) => expectClose(triple(result), expected, { tolerance: 1e-6 });

test("pairs each token with its nearest, which may be a special token", async () => {
  near(await bertScore({ candidate: " ac ", references: ["b"] }, { embedder }), harmonic(0.62, 0.64));
  near(await bertScore({ candidate: "c", references: ["a"] }, { embedder }), [0.6, 0, 0]);
});

test("takes the best precision, recall and F1 apart", async () => {
  near(await bertScore({ candidate: "ab", references: ["abc", "a"] }, { embedder }), [1, 1, harmonic(1, 0.88)[2]]);
});

test("weighs by inverse document frequency over all the references", async () => {
  const items = [
    { candidate: "ac", references: ["a"] },
    { candidate: "b", references: ["ab", "b"] },
  ];
  const results = [];
  await bertScore.corpus(items, { embedder, idf: true, onItem: (result) => results.push(result) });
  const [a, c] = [Math.log(4 / 3), Math.log(4)];
  near(results[0], harmonic((a + 0.6 * c) / (a + c), 1));
  const tally = bertScore.tally({ embedder, idf: true });
  await tally.add(items);
  await expect(tally.add(items)).rejects.toThrow(/whole corpus/);
});

test("rescales by a given baseline, and knows none for another model", async () => {
  const item = { candidate: "a", references: ["b"] };
  near(await bertScore(item, { embedder, rescale: { precision: 0.2, recall: 0.5, f1: 0.6 } }), [0.5, 0.2, 0]);
  await expect(bertScore(item, { embedder, rescale: true })).rejects.toThrow(/layer 1 of toy/);
  await expect(bertScore(item, {})).rejects.toThrow(/needs an embedder/);
});

test("an empty text scores 0, and 600 tokens are cut and reported", async () => {
  near(await bertScore({ candidate: "c", references: [" "] }, { embedder }), [0, 0, 0]);
  const long = await bertScore({ candidate: "a".repeat(510) + "c".repeat(90), references: ["a"] }, { embedder });
  expect(long).toMatchObject({ f1: 1, warnings: [{ code: "TEXT_CUT" }] });
});

// Random queries, for each test that compares a way of answering them with the twin.
import fc from "fast-check";
import { maskOf } from "../src/index.js";

/** Over `size` tokens. Sampling takes its settings from the lists, and one query in `unsampled` has none. */
export function queriesOver(size: number, { temperature, topK, topP, unsampled }) {
  const tokens = fc.array(fc.nat(size - 1), { maxLength: 12 });
  // Dense, sparse and empty. Queries share them, as those of one step do.
  const masks = [(token) => token % 5 !== 0, (token) => token % 41 === 1, () => false].map((allows) =>
    maskOf(size, allows),
  );
  const sampling = fc.record({
    temperature: fc.constantFrom(...temperature),
    topK: fc.constantFrom(...topK),
    topP: fc.constantFrom(...topP),
    minP: fc.constantFrom(0, 0, 0.0313, 1),
    typicalP: fc.constantFrom(1, 1, 0.4173),
    keep: fc.constantFrom(1, 2),
    seed: fc.maxSafeNat(),
  });
  return fc.record({
    count: fc.nat(20),
    normalise: fc.boolean(),
    penalty: fc.option(fc.record({ factor: fc.constantFrom(0.6173, 1.3137), tokens }), { nil: undefined }),
    banned: tokens,
    biases: tokens.map((ids) => ids.map((id) => [id, Math.sin(id + 1) * 9])),
    scored: tokens,
    mask: fc.option(fc.constantFrom(...masks), { nil: undefined, freq: 2 }),
    sampling: fc.option(sampling, { nil: undefined, freq: unsampled }),
  });
}

/** Every number of an answer. */
export const flat = ({ logSumExp, logMass, ranked, scored }) => [
  logSumExp,
  logMass,
  ...[...ranked, ...scored].flatMap(({ token, score, logProb, key }) => [token, score, logProb, key]),
];

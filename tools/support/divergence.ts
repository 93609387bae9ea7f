// How far one model's next-token distributions are from another's, under teacher forcing.
import { packQueries } from "@steerbeam/core-native";
import type { Precision } from "@steerbeam/decoding";
import { loadGeneratorEngine, resolveCheckpoint } from "@steerbeam/decoding/internal";
import { mean } from "./statistics.ts";

export interface Forced {
  /** The source, or the part of a decoder-only model's prompt that comes before `fed`. It may be empty. */
  readonly context: Int32Array;
  /** The decoder's inputs, from its start token on. */
  readonly fed: readonly number[];
}

export interface ForcedModel {
  /** The log-probabilities of the whole vocabulary after each fed token. */
  logProbs(text: Forced): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}

/** An answer takes 32 bytes for each token of the vocabulary, so a step has few rows. */
const ROWS = 16;
/** The layout that `unpackAnswers` reads. It would make an object for each token, which takes longer than the model. */
const ANSWER = { header: 4, candidate: 4, logProb: 2 } as const;

export async function loadForced(model: string, precision: Precision, threads: number): Promise<ForcedModel> {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(model), { precision, threads, device: "cpu" });
  const size = engine.shape.vocabularySize;
  const query = { count: 0, scored: Array.from({ length: size }, (_, token) => token) };
  const queries = packQueries(Array.from({ length: ROWS }, (_, row) => [row, query]));

  function rowOf(answers: Float64Array, row: number): Float32Array {
    const first = row * (ANSWER.header + size * ANSWER.candidate) + ANSWER.header + ANSWER.logProb;
    const logProbs = new Float32Array(size);
    for (let token = 0; token < size; token++) logProbs[token] = answers[first + token * ANSWER.candidate]!;
    return logProbs;
  }

  return {
    async logProbs({ context, fed }) {
      const rows: Float32Array[] = [];
      await engine.open(0, context);
      for (let at = 0; at < fed.length; at += ROWS) {
        const tokens = fed.slice(at, at + ROWS);
        const answers = await engine.step({
          rows: Int32Array.from(tokens.flatMap((token, row) => [0, token, at + row, at + row - 1])),
          outputs: Int32Array.from(tokens.keys()),
          queries: queries.subarray(0, (queries.length / ROWS) * tokens.length),
        });
        rows.push(...tokens.map((_, row) => rowOf(answers, row)));
      }
      engine.close(0);
      return rows;
    },
    dispose: () => engine.dispose(),
  };
}

export interface Divergence {
  /** KL(reference ‖ other), in nats. */
  readonly kl: number;
  /** The share of positions at which the two have the same best token. */
  readonly sameBest: number;
}

function divergenceAt(reference: Float32Array, other: Float32Array): Divergence {
  let [kl, best, otherBest] = [0, 0, 0];
  for (let token = 0; token < reference.length; token++) {
    const probability = Math.exp(reference[token]!);
    if (probability > 0) kl += probability * (reference[token]! - other[token]!);
    if (reference[token]! > reference[best]!) best = token;
    if (other[token]! > other[otherBest]!) otherBest = token;
  }
  return { kl, sameBest: Number(best === otherBest) };
}

/** One for each position of two results of `logProbs`. */
export const divergences = (reference: readonly Float32Array[], other: readonly Float32Array[]): Divergence[] =>
  reference.map((row, at) => divergenceAt(row, other[at]!));

export const meanDivergence = (positions: readonly Divergence[]): Divergence => ({
  kl: mean(positions.map(({ kl }) => kl)),
  sameBest: mean(positions.map(({ sameBest }) => sameBest)),
});

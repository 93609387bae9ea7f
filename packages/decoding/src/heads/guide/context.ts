// A sentence's role also shows in where it stands: a correction to a guide's scores, from the sentences before it.
import { addWeightGradient, type Features, penalty, scoresOf } from "../labels/linear.js";
import { softmax } from "../math.js";
import { minimise } from "../optimisers.js";

/** Later places count as the last of these. */
const PLACES = 5;
/** With fewer held-out sentences that follow another, the correction would learn their accidents. */
const FEWEST_FOLLOWERS = 500;
const PENALTY = 1;
const LEAST_PROBABILITY = 1e-30;

/** A probability for each label. */
type Row = readonly number[];

export const contextSize = (labels: number): number => labels * (PLACES + 2 * labels);

/** Its place, the labels of its predecessor, and the labels that have come so far. */
function featuresOf(before: readonly Row[], labels: number): Features {
  const dense = new Float32Array(PLACES + 2 * labels);
  dense[Math.min(before.length, PLACES - 1)] = 1;
  dense.set(before.at(-1) ?? [], PLACES);
  for (const row of before) {
    for (const [label, p] of row.entries())
      dense[PLACES + labels + label] = Math.max(dense[PLACES + labels + label]!, p);
  }
  return { dense, ids: [], values: [] };
}

const corrected = (own: Row, features: Features, weights: Float64Array): number[] =>
  softmax(
    scoresOf([features], weights, own.length).map((shift, at) => shift + Math.log(own[at]! || LEAST_PROBABILITY)),
  );

/** All the rows are of sentences read alone. */
export const inContext = (own: Row, before: readonly Row[], weights: Float64Array): number[] =>
  corrected(own, featuresOf(before, own.length), weights);

/** From texts that the guide has not seen, since it is too sure of the others. */
export async function fitContext(
  texts: readonly { readonly rows: readonly Row[]; readonly truth: readonly number[] }[],
  labels: number,
): Promise<Float32Array | undefined> {
  const cases = texts.flatMap(({ rows, truth }) =>
    rows.map((own, at) => ({ own, features: featuresOf(rows.slice(0, at), labels), label: truth[at]! })),
  );
  if (cases.length - texts.length < FEWEST_FOLLOWERS) return undefined;
  const weights = new Float64Array(contextSize(labels));
  await minimise((at, gradient) => {
    let loss = penalty(PENALTY, at, gradient);
    for (const { own, features, label } of cases) {
      const slopes = Float64Array.from(corrected(own, features, at));
      loss -= Math.log(slopes[label]!);
      slopes[label]!--;
      addWeightGradient([features], slopes, gradient);
    }
    return loss;
  }, weights);
  return Float32Array.from(weights);
}

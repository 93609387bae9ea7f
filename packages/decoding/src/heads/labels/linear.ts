// The layer from a sentence's features to a score for each label. Weights are `[labels, size]`.

/** The dense features come first, and the sparse ones' ids count on from them. */
export interface Features {
  readonly dense: Float32Array;
  readonly ids: readonly number[];
  readonly values: readonly number[];
}

/** Two independent sums, so that the CPU can overlap their additions. */
function dot(dense: Float32Array, weights: Float64Array, row: number): number {
  let even = 0;
  let odd = 0;
  let i = 0;
  for (; i + 1 < dense.length; i += 2) {
    even += dense[i]! * weights[row + i]!;
    odd += dense[i + 1]! * weights[row + i + 1]!;
  }
  return even + odd + (i < dense.length ? dense[i]! * weights[row + i]! : 0);
}

/** `[sentences, labels]`. */
export function scoresOf(sentences: readonly Features[], weights: Float64Array, labels: number): Float64Array {
  const size = weights.length / labels;
  const scores = new Float64Array(sentences.length * labels);
  for (let at = 0; at < scores.length; at++) {
    const { dense, ids, values } = sentences[Math.floor(at / labels)]!;
    const row = (at % labels) * size;
    let sum = dot(dense, weights, row);
    for (let i = 0; i < ids.length; i++) sum += values[i]! * weights[row + dense.length + ids[i]!]!;
    scores[at] = sum;
  }
  return scores;
}

/** Backpropagates from the scores to the weights. */
export function addWeightGradient(sentences: readonly Features[], byScore: Float64Array, gradient: Float64Array): void {
  const labels = byScore.length / sentences.length;
  const size = gradient.length / labels;
  for (let at = 0; at < byScore.length; at++) {
    const { dense, ids, values } = sentences[Math.floor(at / labels)]!;
    const row = (at % labels) * size;
    const slope = byScore[at]!;
    for (let i = 0; i < dense.length; i++) gradient[row + i]! += slope * dense[i]!;
    for (let i = 0; i < ids.length; i++) gradient[row + dense.length + ids[i]!]! += slope * values[i]!;
  }
}

/** The L2 penalty. Adds its gradient. */
export function penalty(strength: number, parameters: Float64Array, gradient: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < parameters.length; i++) {
    sum += parameters[i]! ** 2;
    gradient[i]! += strength * parameters[i]!;
  }
  return (strength * sum) / 2;
}

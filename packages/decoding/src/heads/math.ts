export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);
export const argmax = (values: Float32Array | Float64Array | number[]) => values.indexOf(Math.max(...values));
export const sigmoid = (x: number) => 1 / (1 + Math.exp(-x));
export const softplus = (x: number) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

export function softmax(logits: Float32Array | Float64Array | number[]): number[] {
  const largest = Math.max(...logits);
  const weights = Array.from(logits, (logit) => Math.exp(logit - largest));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

export function logSumExp(values: Float64Array): number {
  let largest = -Infinity;
  for (const value of values) largest = Math.max(largest, value);
  let sum = 0;
  for (const value of values) sum += Math.exp(value - largest);
  return largest + Math.log(sum);
}

export function countsOf<T>(items: readonly T[]): Map<T, number> {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** The mean of `term` over each column. Each block is `[rows, width]`. */
export function columnMeans(
  blocks: readonly Float32Array[],
  width: number,
  term = (value: number, _column: number) => value,
) {
  const totals = new Float64Array(width);
  for (const block of blocks) {
    for (let at = 0; at < block.length; at++) totals[at % width]! += term(block[at]!, at % width);
  }
  const rows = sum(blocks.map(({ length }) => length)) / width;
  return totals.map((total) => total / rows);
}

export function momentsOf(blocks: readonly Float32Array[], width: number) {
  const means = columnMeans(blocks, width);
  return { means, variances: columnMeans(blocks, width, (value, column) => (value - means[column]!) ** 2) };
}

/** Centres and scales each column of `[rows, width]`, in place. An encoder's columns differ a hundredfold in size. */
export function standardise(states: Float32Array, means: Float32Array, scales: Float32Array): Float32Array {
  for (let at = 0; at < states.length; at += means.length) {
    for (let i = 0; i < means.length; i++) states[at + i] = (states[at + i]! - means[i]!) * scales[i]!;
  }
  return states;
}

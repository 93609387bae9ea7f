// Slow, obvious twins of the addon's operators, in doubles.
import { range } from "./harness.js";

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const dot = (left, right) => sum(left.map((value, i) => value * right[i]));

/** By Simpson's rule over the normal density. */
function normalDistribution(x) {
  const steps = 200;
  const density = (i) => Math.exp(-(((i * x) / steps) ** 2) / 2) / Math.sqrt(2 * Math.PI);
  const weighted = range(steps + 1).map((i) => density(i) * (i % steps === 0 ? 1 : i % 2 ? 4 : 2));
  return 0.5 + (sum(weighted) * x) / steps / 3;
}

export const ACTIVATIONS = {
  none: (x) => x,
  relu: (x) => Math.max(x, 0),
  gelu: (x) => x * normalDistribution(Math.max(-8, Math.min(8, x))),
  "gelu-tanh": (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
  "gelu-sigmoid": (x) => x / (1 + Math.exp(-1.702 * x)),
  silu: (x) => x / (1 + Math.exp(-x)),
  tanh: Math.tanh,
};

export function normalise(row, gains, biases, epsilon, centred) {
  const mean = centred ? sum(row) / row.length : 0;
  const deviation = Math.sqrt(sum(row.map((x) => (x - mean) ** 2)) / row.length + epsilon);
  return row.map((x, i) => ((x - mean) / deviation) * gains[i] + (biases?.[i] ?? 0));
}

export function rotate(row, position, heads, frequencies) {
  const half = frequencies.length;
  return row.map((x, i) => {
    if (i >= heads * 2 * half) return x;
    const angle = position * frequencies[i % half];
    return x * Math.cos(angle) + (i % (2 * half) < half ? -row[i + half] : row[i - half]) * Math.sin(angle);
  });
}

/** `row` and each of `seen` hold queries, keys and values as `layout` says. `bias(head, index)` is by index in `seen`. */
export function attend(layout, row, seen, bias = () => 0) {
  const size = layout.head_size;
  return range(layout.heads).flatMap((head) => {
    const column = Math.floor(head / (layout.heads / layout.key_heads)) * size;
    const query = row.slice(head * size, (head + 1) * size);
    const scores = seen.map(
      (other, j) => layout.scale * dot(query, other.slice(layout.key_column + column)) + bias(head, j),
    );
    const top = Math.max(...scores);
    const shares = scores.map((score) => Math.exp(score - top));
    return range(size).map(
      (i) => sum(seen.map((other, j) => shares[j] * other[layout.value_column + column + i])) / sum(shares),
    );
  });
}

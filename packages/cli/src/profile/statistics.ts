export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** `part / whole`, or 0 where there is no whole. */
export const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);

export const mean = (values: readonly number[]): number => ratio(sum(values), values.length);

export const most = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

/** By nearest rank, so each is a value that was seen. */
export function percentiles(values: readonly number[]): { p50: number; p95: number; p99: number } {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (percent: number) => sorted[Math.ceil((percent * sorted.length) / 100) - 1] ?? 0;
  return { p50: at(50), p95: at(95), p99: at(99) };
}

/** The variance of the mean of two values or more. */
function varianceOfMean(values: readonly number[]): number {
  const centre = mean(values);
  return sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1) / values.length;
}

/** Student's t at 97.5%, for 1 to 10 degrees of freedom. */
const STUDENT = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

/** Between whole degrees it is interpolated in 1 / degrees, in which t is nearly straight. */
function student(degrees: number): number {
  const low = Math.max(1, Math.min(Math.floor(degrees), STUDENT.length));
  const [next, tNext] = low < STUDENT.length ? [low + 1, STUDENT[low]!] : [Infinity, 1.96];
  return tNext + ((STUDENT[low - 1]! - tNext) * (1 / degrees - 1 / next)) / (1 / low - 1 / next);
}

/** Half the 95% interval of one sample's mean, or of the difference of two (Welch). A single value has none. */
export function margin(...samples: (readonly number[])[]): number | undefined {
  if (samples.some(({ length }) => length < 2)) return undefined;
  const variances = samples.map(varianceOfMean);
  const variance = sum(variances);
  if (variance === 0) return 0;
  const degrees = variance ** 2 / sum(variances.map((each, index) => each ** 2 / (samples[index]!.length - 1)));
  return student(degrees) * Math.sqrt(variance);
}

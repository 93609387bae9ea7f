import { seededRandom } from "@steerbeam/decoding/internal";

/** Samples with replacement. Lists of the same length are sampled at the same indices, so comparisons are paired. */
export function resamples<Row>(rows: readonly Row[], count: number): Row[][] {
  const random = seededRandom(0);
  return Array.from({ length: count }, () => rows.map(() => rows[Math.floor(random() * rows.length)]!));
}

/** The middle 95% of a statistic's values on 1,000 resamples. */
export function intervalOf(values: readonly number[]): { low: number; high: number } {
  const sorted = values.toSorted((a, b) => a - b);
  return { low: sorted[25]!, high: sorted[974]! };
}

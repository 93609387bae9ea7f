// Fitting a blend, and judging its scores against labels.
import { sum } from "../../tools/support/statistics.ts";
import { intervalOf, resamples } from "../support/bootstrap.ts";

export interface Scored {
  readonly score: number;
  readonly label: boolean;
}

export interface Example {
  readonly features: readonly number[];
  readonly label: boolean;
  readonly weight: number;
}

/** The chance that a true example outscores a false one. */
export function areaUnderCurve(all: readonly Scored[]): number {
  const [yes, no] = [all.filter(({ label }) => label), all.filter(({ label }) => !label)];
  return sum(yes.flatMap((a) => no.map((b) => (Math.sign(a.score - b.score) + 1) / 2))) / (yes.length * no.length);
}

/** A figure with its 95% bootstrap interval over the rows. */
export function withInterval<Row>(
  rows: readonly Row[],
  figure: (rows: readonly Row[]) => number,
  digits: number,
): string {
  const { low, high } = intervalOf(resamples(rows, 1000).map(figure));
  return `${figure(rows).toFixed(digits)} (${low.toFixed(digits)} to ${high.toFixed(digits)})`;
}

const RIDGE = 1e-3;

/** Logistic regression, by a Newton step for each weight in turn. The bias comes first. */
export function fitted(examples: readonly Example[]): number[] {
  const rows = examples.map(({ features }) => [1, ...features]);
  const total = sum(examples.map(({ weight }) => weight));
  const weights = rows[0]!.map(() => 0);
  for (let step = 0; step < 1000 * weights.length; step++) {
    const at = step % weights.length;
    let [slope, curve] = [at === 0 ? 0 : RIDGE * weights[at]!, RIDGE];
    for (const [index, row] of rows.entries()) {
      const { label, weight } = examples[index]!;
      const probability = 1 / (1 + Math.exp(-row.reduce((all, value, place) => all + value * weights[place]!, 0)));
      slope += (weight / total) * (probability - Number(label)) * row[at]!;
      curve += (weight / total) * probability * (1 - probability) * row[at]! ** 2;
    }
    weights[at]! -= slope / curve;
  }
  return weights;
}

// Intervals and significance. Both resample items and score the summed statistics, so they suit BLEU as well as means.
import { resampleSums } from "@steerbeam/core-native";
import { checkOptions, numberBetween, wholeNumber } from "./options.js";
import type { Scorer } from "./scorer.js";

export interface BootstrapOptions {
  /** @default 1000 */
  readonly samples?: number;
  /** @default 0 */
  readonly seed?: number;
  /** @default 0.95 */
  readonly confidence?: number;
}

export interface Interval {
  readonly low: number;
  readonly high: number;
}

/** How one score differs between two systems. `low` and `high` bound the difference. */
export interface Difference extends Interval {
  readonly system: number;
  readonly baseline: number;
  readonly difference: number;
  /** Two-sided: how often swapping the systems' outputs at random gives a difference at least as large. */
  readonly pValue: number;
}

export type Bootstrap = Required<BootstrapOptions>;

/** The rows of a corpus, `[count, width]`, and their sum. */
export interface Sample<Scores> {
  readonly scorer: Pick<Scorer<never, Scores>, "width" | "scores" | "mainScores">;
  readonly rows: Float64Array;
  readonly sums: Float64Array;
  readonly count: number;
}

type NamedScores = Record<string, number>;

export function bootstrapSettings(options: BootstrapOptions): Bootstrap {
  const rules = { samples: wholeNumber(10, 1e6), seed: wholeNumber(0, 2 ** 31 - 1), confidence: numberBetween(0, 1) };
  checkOptions("bootstrap", options, rules);
  const { samples = 1000, seed = 0, confidence = 0.95 } = options;
  return { samples, seed, confidence };
}

function scoresOf<Scores>({ scorer, count }: Sample<Scores>, values: Float64Array, at = 0): NamedScores {
  return scorer.mainScores(scorer.scores({ values, at, count, level: "corpus" }));
}

async function bootstrapScores<Scores>(sample: Sample<Scores>, { samples, seed }: Bootstrap): Promise<NamedScores[]> {
  const { width } = sample.scorer;
  const sums = await resampleSums(sample.rows, width, { kind: "bootstrap", samples, seed });
  return Array.from({ length: samples }, (_, index) => scoresOf(sample, sums, index * width));
}

/** Percentiles with linear interpolation, as NumPy's default. A resample whose score is undefined is left out. */
function centralInterval(values: readonly number[], confidence: number): Interval {
  const sorted = Float64Array.from(values.filter(Number.isFinite)).sort();
  const quantile = (share: number) => {
    const place = share * (sorted.length - 1);
    const below = sorted[Math.floor(place)]!;
    return below + (place % 1) * (sorted[Math.ceil(place)]! - below);
  };
  return { low: quantile((1 - confidence) / 2), high: quantile((1 + confidence) / 2) };
}

function byName<T>(scores: NamedScores, value: (name: string) => T): Record<string, T> {
  return Object.fromEntries(Object.keys(scores).map((name) => [name, value(name)]));
}

export async function intervalsOf<Scores>(
  sample: Sample<Scores>,
  bootstrap: Bootstrap,
): Promise<Record<string, Interval>> {
  const draws = await bootstrapScores(sample, bootstrap);
  const valuesOf = (name: string) => draws.map((draw) => draw[name]!);
  return byName(draws[0]!, (name) => centralInterval(valuesOf(name), bootstrap.confidence));
}

/** Both systems' scores after each random swap of half their items (approximate randomisation, Noreen 1989). */
async function swappedScores<Scores>(system: Sample<Scores>, baseline: Sample<Scores>, { samples, seed }: Bootstrap) {
  const { width } = system.scorer;
  // One seed picks the same items from both.
  const halves = ({ rows }: Sample<Scores>) => resampleSums(rows, width, { kind: "halves", samples, seed });
  const [fromSystem, fromBaseline] = await Promise.all([halves(system), halves(baseline)]);
  return Array.from({ length: samples }, (_, index) => {
    const swap = (sample: Sample<Scores>, given: Float64Array, taken: Float64Array) => {
      const sums = sample.sums.map((sum, i) => sum - given[index * width + i]! + taken[index * width + i]!);
      return scoresOf(sample, sums);
    };
    return [swap(system, fromSystem, fromBaseline), swap(baseline, fromBaseline, fromSystem)] as const;
  });
}

/** Sums of the same rows in another order differ by rounding, and must still tie. */
const ROUNDING = 1e-9;

export async function differencesOf<Scores>(
  system: Sample<Scores>,
  baseline: Sample<Scores>,
  bootstrap: Bootstrap,
): Promise<Record<string, Difference>> {
  const [ours, theirs] = [scoresOf(system, system.sums), scoresOf(baseline, baseline.sums)];
  const [ourDraws, theirDraws] = await Promise.all([
    bootstrapScores(system, bootstrap),
    bootstrapScores(baseline, bootstrap),
  ]);
  const swaps = await swappedScores(system, baseline, bootstrap);
  return byName(ours, (name) => {
    const difference = ours[name]! - theirs[name]!;
    const drawn = ourDraws.map((draw, index) => draw[name]! - theirDraws[index]![name]!);
    const gaps = swaps.map(([a, b]) => Math.abs(a[name]! - b[name]!)).filter(Number.isFinite);
    const asLarge = gaps.filter((gap) => gap >= Math.abs(difference) - ROUNDING);
    return {
      system: ours[name]!,
      baseline: theirs[name]!,
      difference,
      ...centralInterval(drawn, bootstrap.confidence),
      pValue: Number.isNaN(difference) ? Number.NaN : (asLarge.length + 1) / (gaps.length + 1),
    };
  });
}

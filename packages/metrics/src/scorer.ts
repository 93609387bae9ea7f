// The interface that each metric implements. Streaming, threads, intervals and signatures are built on it.
import { createRequire } from "node:module";

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };

export interface PrecisionRecall {
  readonly precision: number;
  readonly recall: number;
  readonly f1: number;
}

export interface MetricWarning {
  readonly code: "LETTERS_DROPPED" | "TEXT_CUT";
  readonly message: string;
}

export type MetricResult<Scores> = Scores & {
  /** The metric and every setting that affects its value. Compare only scores whose signatures are equal. */
  readonly signature: string;
  /** Reasons to doubt the scores, such as text that was dropped or cut. */
  readonly warnings: readonly MetricWarning[];
};

export type Level = "item" | "corpus";

/** The sum of the statistics of `count` items, which starts at `values[at]`. */
export interface Sums {
  readonly values: Float64Array;
  readonly at: number;
  readonly count: number;
  readonly level: Level;
}

/** A metric with its options fixed. It turns each item into a row of `width` statistics, and rows add up. */
export interface Scorer<Input, Scores> {
  readonly name: string;
  readonly width: number;
  /** How much text, in characters, to measure at a time on one thread. */
  readonly batchSize: number;
  settings(level: Level): Readonly<Record<string, string | number | boolean>>;
  /** Throws for an invalid item. Otherwise returns the item's size in characters. */
  check(item: Input): number;
  referenceCount(item: Input): number;
  /** Computes corpus-wide weights, such as IDF, before any item is measured. */
  fit?(items: readonly Input[]): Promise<void>;
  measure(items: readonly Input[], threads: number): Promise<Float64Array>;
  /** Returns a new object each time. */
  scores(sums: Sums): Scores;
  /** Extra fields of a single item's result, such as a list. */
  details?(item: Input): Partial<Scores>;
  /** The scores that get intervals and significance tests. */
  mainScores(scores: Scores): Record<string, number>;
  warning?(sums: Sums): MetricWarning | undefined;
}

export interface SyncScorer<Input, Scores> extends Scorer<Input, Scores> {
  measureSync(item: Input): Float64Array;
}

/** Means of three neighbouring statistics. */
export function meanPrecisionRecall({ values, at, count }: Sums, offset: number): PrecisionRecall {
  const first = at + offset;
  return { precision: values[first]! / count, recall: values[first + 1]! / count, f1: values[first + 2]! / count };
}

/** In sacreBLEU's style. `references` is "var" where items differ, and 0 for a metric that takes none. */
export function signatureOf<Input, Scores>(
  scorer: Scorer<Input, Scores>,
  level: Level,
  references: number | "var",
): string {
  let signature = references === 0 ? scorer.name : `${scorer.name}|nrefs:${references}`;
  for (const [name, value] of Object.entries(scorer.settings(level))) {
    signature += `|${name}:${value === true ? "yes" : value === false ? "no" : value}`;
  }
  return `${signature}|steerbeam:${version}`;
}

const NO_WARNINGS: readonly MetricWarning[] = Object.freeze([]);

export function resultOf<Input, Scores>(
  scorer: Scorer<Input, Scores>,
  sums: Sums,
  signature: string,
): MetricResult<Scores> {
  // The fields are set in place, since a copy would cost as much as a short pair's edit distance.
  const result = scorer.scores(sums) as Scores & { signature: string; warnings: readonly MetricWarning[] };
  const warning = scorer.warning?.(sums);
  result.signature = signature;
  result.warnings = warning === undefined ? NO_WARNINGS : [warning];
  return result;
}

export function itemResult<Input, Scores>(
  scorer: Scorer<Input, Scores>,
  values: Float64Array,
  signature: string,
  item?: Input,
  at = 0,
): MetricResult<Scores> {
  const result = resultOf(scorer, { values, at, count: 1, level: "item" }, signature);
  return scorer.details && item ? Object.assign(result, scorer.details(item)) : result;
}

/** "1 of 3 items has", "2 of 3 items have" or, for a lone item, "The item has": the start of a warning. */
export function itemsHave(affected: number, { count, level }: Sums): string {
  if (level === "item") return "The item has";
  return `${affected} of ${count} ${count === 1 ? "item" : "items"} ${affected === 1 ? "has" : "have"}`;
}

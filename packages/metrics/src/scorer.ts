// The interface that each metric implements. Streaming, threads, intervals and signatures are built on it.

export interface PrecisionRecall {
  readonly precision: number;
  readonly recall: number;
  readonly f1: number;
}

export interface MetricWarning {
  readonly code:
    | "LETTERS_DROPPED"
    | "TEXT_CUT"
    | "EMPTY_CANDIDATE"
    | "EMPTY_REFERENCE"
    | "EMPTY_SOURCE"
    | "TEXT_TOO_SHORT"
    | "UNSUITED_TOKENIZER"
    | "NO_PHRASES";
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

/** A reason to doubt a score. A corpus reports it once, with the number of items that it applies to. */
export interface WarningRule<Input> {
  readonly code: MetricWarning["code"];
  /** The message, from after "2 of 3 items have". */
  readonly text: string;
  /** The item's statistics start at `values[at]`. */
  applies(item: Input, values: Float64Array, at: number): boolean;
  /** Whether such items affect this score. By default they do. */
  matters?(sums: Sums): boolean;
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
  /** Throws for a corpus that has no score. */
  checkCorpus?(sums: Sums): void;
  referenceCount(item: Input): number;
  /** What the candidate is scored against, in any order. Two systems can be compared only where these are equal. */
  targets(item: Input): readonly string[];
  /** Computes corpus-wide weights, such as IDF, before any item is measured. */
  fit?(items: readonly Input[]): Promise<void>;
  measure(items: readonly Input[], threads: number): Promise<Float64Array>;
  /** Returns a new object each time. */
  scores(sums: Sums): Scores;
  /** Extra fields of a single item's result, such as a list. */
  details?(item: Input): Partial<Scores>;
  /** The scores that get intervals and significance tests. */
  mainScores(scores: Scores): Record<string, number>;
  readonly warnings: readonly WarningRule<Input>[];
}

export interface SyncScorer<Input, Scores> extends Scorer<Input, Scores> {
  measureSync(item: Input): Float64Array;
}

/** Means of three neighbouring statistics. */
export function meanPrecisionRecall({ values, at, count }: Sums, offset: number): PrecisionRecall {
  const first = at + offset;
  return { precision: values[first]! / count, recall: values[first + 1]! / count, f1: values[first + 2]! / count };
}

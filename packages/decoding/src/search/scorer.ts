// What a search knows of any scorer. The kinds are in `scorers/`.

/** A candidate sentence or output. */
export interface ScoredText {
  readonly source: string;
  /** The output before this sentence. */
  readonly before: string;
  readonly text: string;
  /** The label that the plan asks of this sentence. */
  readonly label?: string;
}

/** From 0 to 1. The details reach the result. */
export type Score = number | { readonly score: number; readonly details: unknown };

export interface Scorer {
  readonly at: "sentence" | "output";
  /** A candidate is worth its mean log-probability plus this times the log of its score. Default 1. */
  readonly weight?: number;
  /** A candidate that scores less is taken only if all do. */
  readonly floor?: number;
  /** @internal Its score is the probability of the label, so it chooses between the labels that a sentence may take. */
  readonly labels?: boolean;
  /** @internal Only the newest sentence's score counts towards a draft's. */
  readonly forgets?: boolean;
  score(items: readonly ScoredText[]): Promise<readonly Score[]> | readonly Score[];
}

/** Keeps a flat "no" from making all candidates equally impossible. */
const LEAST_SCORE = 1e-12;
/** More than any mean log-probability and weighted score can make up for. */
const FAILURE_COST = 1e9;

export const numberOf = (score: Score): number => (typeof score === "number" ? score : score.score);

export const logOf = (score: Score): number => Math.log(Math.max(numberOf(score), LEAST_SCORE));

/** What a score adds to a candidate's worth. It is never above 0. */
export const termOf = ({ weight = 1, floor = 0 }: Scorer, score: Score): number =>
  weight * logOf(score) - (numberOf(score) < floor ? FAILURE_COST : 0);

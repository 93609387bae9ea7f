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

/** Words as tokens: at the start of the text, and after a sentence. */
export interface Opener {
  readonly first: readonly number[];
  readonly later: readonly number[];
}

/** How a sentence that failed a scorer might be written better. */
export interface Remedies {
  /** Where the words that are likeliest to be at fault begin, in the item's text. */
  readonly doubts: readonly number[];
  readonly favoured: readonly number[];
  /** A full stop, with which to end it sooner. */
  readonly stop: number | undefined;
  readonly openings: readonly Opener[];
  /** Whole sentences, for when nothing that the model writes will pass. */
  readonly lastResort: readonly Opener[];
}

/** From 0 to 1. The details reach the result. */
export type Score = number | { readonly score: number; readonly details?: unknown; readonly remedies?: Remedies };

export interface Scorer {
  readonly at: "sentence" | "output";
  /** A candidate is worth its mean log-probability plus this times the log of its score. Default 1. */
  readonly weight?: number;
  /** A candidate that scores less is taken only if all do. */
  readonly floor?: number;
  /** Its score is the probability of the label, so it chooses between the labels that a sentence may take. */
  readonly labels?: boolean;
  /** Only the newest sentence's score counts towards a draft's. */
  readonly forgets?: boolean;
  score(items: readonly ScoredText[]): Promise<readonly Score[]> | readonly Score[];
}

/** Keeps a flat "no" from making all candidates equally impossible. */
const LEAST_SCORE = 1e-12;
/** More than any mean log-probability and weighted score can make up for. */
const FAILURE_COST = 1e9;

export const numberOf = (score: Score): number => (typeof score === "number" ? score : score.score);

export const logOf = (score: Score): number => Math.log(Math.max(numberOf(score), LEAST_SCORE));

export const fails = ({ floor = 0 }: Scorer, score: Score): boolean => numberOf(score) < floor;

/** What a score adds to a candidate's worth. It is never above 0. Of those that fail, a higher score is always better. */
export function termOf(scorer: Scorer, score: Score): number {
  const { weight = 1 } = scorer;
  return fails(scorer, score) ? (weight || 1) * logOf(score) - FAILURE_COST : weight * logOf(score);
}

export type Scores = ReadonlyMap<Scorer, Score>;

export const failsAny = (scores: Scores): boolean => [...scores].some((each) => fails(...each));

export const totalOf = (scores: Scores): number => [...scores].reduce((sum, each) => sum + termOf(...each), 0);

export const remediesIn = (scores: Scores): Remedies | undefined =>
  [...scores.values()].flatMap((score) => (typeof score === "number" ? [] : (score.remedies ?? [])))[0];

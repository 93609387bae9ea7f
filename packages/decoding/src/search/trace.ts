// A record of what a search weighed, for those who ask why it chose as it did.
import type { Draft, Judged } from "./draft.js";
import type { Hypothesis } from "./hypothesis.js";

export interface TracedStep {
  /** The hypotheses that went on. */
  readonly live: readonly Hypothesis[];
  /** Those that would have made progress, had the filter let them. */
  readonly refused: readonly Hypothesis[];
}

export interface TracedRound {
  readonly ranking: readonly Judged[];
  readonly survivors: readonly Draft[];
}

export class Trace {
  readonly steps: TracedStep[] = [];
  readonly rounds: TracedRound[] = [];
  /** For each hypothesis that was continued, the likeliest of the continuations that it was offered. */
  readonly favourites = new WeakMap<Hypothesis, Hypothesis>();

  /** Takes the continuations of each row of a step. */
  offer(rows: readonly (readonly Hypothesis[])[]): void {
    for (const continuations of rows) {
      const [favourite] = continuations.toSorted((a, b) => b.logProb - a.logProb);
      if (favourite) this.favourites.set(favourite.parent!, favourite);
    }
  }

  round(ranking: readonly Judged[], survivors: readonly Draft[]): void {
    if (ranking.length > 0) this.rounds.push({ ranking, survivors });
  }
}

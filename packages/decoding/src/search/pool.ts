import type { Finished, Hypothesis } from "./hypothesis.js";

/** Collects a beam's finished hypotheses, and says when looking for more is pointless. */
export interface Pool {
  add(finished: Finished): void;
  /** `best` is the live hypothesis with the highest score. `overlong` says that to go on would only pad the text. */
  isSettled(best: Hypothesis, overlong: boolean): boolean;
}

export interface Ranked extends Finished {
  readonly rank: number;
}

/** Adds to a list that is kept best first and no longer than `capacity`. The earlier entry wins a tie. */
export function insertRanked(entries: Ranked[], entry: Ranked, capacity: number): void {
  const place = entries.findIndex(({ rank }) => rank < entry.rank);
  entries.splice(place < 0 ? entries.length : place, 0, entry);
  entries.length = Math.min(entries.length, capacity);
}

export interface OutputPoolSettings {
  readonly capacity: number;
  readonly lengthPenalty: number;
  readonly earlyStopping: boolean | "never";
  readonly maxNewTokens: number;
  /** Where given, of two outputs with one identity only the better is kept. */
  readonly identity?: (hypothesis: Hypothesis) => string;
}

/** Whole outputs, under transformers' ranking and stopping rules. */
export class OutputPool implements Pool {
  readonly entries: Ranked[] = [];
  readonly #settings: OutputPoolSettings;

  constructor(settings: OutputPoolSettings) {
    this.#settings = settings;
  }

  add(finished: Finished): void {
    const { capacity, lengthPenalty, identity } = this.#settings;
    const { hypothesis } = finished;
    const rank = hypothesis.score / hypothesis.node.depth ** lengthPenalty;
    const twin = identity ? this.entries.findIndex((each) => identity(each.hypothesis) === identity(hypothesis)) : -1;
    if (twin >= 0) {
      if (this.entries[twin]!.rank >= rank) return;
      this.entries.splice(twin, 1);
    }
    insertRanked(this.entries, { ...finished, rank }, capacity);
  }

  isSettled(best: Hypothesis, overlong: boolean): boolean {
    const { capacity, lengthPenalty, earlyStopping, maxNewTokens } = this.#settings;
    if (this.entries.length < capacity) return false;
    if (earlyStopping === true || (overlong && earlyStopping !== "never")) return true;
    const length = earlyStopping === "never" && lengthPenalty > 0 ? maxNewTokens : best.node.depth;
    return best.score / length ** lengthPenalty <= this.entries.at(-1)!.rank;
  }
}

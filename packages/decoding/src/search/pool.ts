import type { Finished, Hypothesis } from "./hypothesis.js";

/** Collects a beam's finished hypotheses, and says when looking for more is pointless. */
export interface Pool {
  /** Best first. */
  readonly entries: readonly Finished[];
  /** Whether it wants even those that would have had no place in the beam. */
  readonly takesAll?: boolean;
  add(finished: Finished): void;
  /** Gets each step's live hypothesis with the highest score, and whether the model would end the output there. */
  watch?(best: Hypothesis, wouldEnd: boolean): void;
  /** Whether a hypothesis is worth following. */
  admits?(hypothesis: Hypothesis): boolean;
  isSettled(best: Hypothesis): boolean;
}

export interface Ranked extends Finished {
  readonly rank: number;
}

/** Of two outputs with one identity, only the better is kept. */
export type Identity = (hypothesis: Hypothesis) => unknown;

/** A list that is best first and no longer than `capacity`, with one more entry. The earlier entry wins a tie. */
export function rankedWith(entries: Ranked[], entry: Ranked, capacity: number, identity?: Identity): Ranked[] {
  const place = entries.findLastIndex(({ rank }) => rank >= entry.rank) + 1;
  if (place >= capacity) return entries;
  const own = identity?.(entry.hypothesis);
  const twin = identity ? entries.findIndex(({ hypothesis }) => identity(hypothesis) === own) : -1;
  if (twin >= 0 && twin < place) return entries;
  const others = entries.filter((_, at) => at !== twin);
  return others.toSpliced(place, 0, entry).slice(0, capacity);
}

export interface OutputPoolSettings {
  readonly capacity: number;
  readonly lengthPenalty: number;
  readonly earlyStopping: boolean | "never";
  readonly maxNewTokens: number;
  readonly identity?: Identity;
}

/** Whole outputs, under transformers' ranking and stopping rules. */
export class OutputPool implements Pool {
  entries: Ranked[] = [];
  readonly #settings: OutputPoolSettings;
  /** Where the likeliest text would end, plus what was owed. A longer one is padded, to water down what that costs. */
  #longEnough = Infinity;

  constructor(
    settings: OutputPoolSettings,
    private readonly owed: number,
  ) {
    this.#settings = settings;
  }

  watch({ node }: Hypothesis, wouldEnd: boolean): void {
    if (wouldEnd && this.owed > 0) this.#longEnough = Math.min(this.#longEnough, node.depth + this.owed);
  }

  add(finished: Finished): void {
    const { capacity, lengthPenalty, identity } = this.#settings;
    const { score, node } = finished.hypothesis;
    this.entries = rankedWith(
      this.entries,
      { ...finished, rank: score / node.depth ** lengthPenalty },
      capacity,
      identity,
    );
  }

  isSettled(best: Hypothesis): boolean {
    const { capacity, lengthPenalty, earlyStopping, maxNewTokens } = this.#settings;
    if (this.entries.length < capacity) return false;
    if (earlyStopping === true || (best.node.depth > this.#longEnough && earlyStopping !== "never")) return true;
    const length = earlyStopping === "never" && lengthPenalty > 0 ? maxNewTokens : best.node.depth;
    return best.score / length ** lengthPenalty <= this.entries.at(-1)!.rank;
  }
}

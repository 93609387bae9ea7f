// Whole outputs that had goals to reach, ranked by how well the goals fit. A mean log-probability will not do: any run of
// cheap tokens waters down what a goal cost, so it rewards padding.
import { type Finished, type Hypothesis, worthOf } from "./hypothesis.js";
import { type Identity, type Pool, type Ranked, rankedWith } from "./pool.js";

/** A token earns this share of what each token of the model's own text costs. With less, words go missing. */
const REWARD = 0.7;
/** Tokens earn that for this long after the model's own text, and what it still owed, would have ended. */
const GRACE = 8;
/** Each token by which an output falls short of this share of the model's own text costs 1: it has left something out. */
const FULL = 0.75;
/** An end-of-text token's cost beyond `usual` counts `times` more. Being cut by the limit costs `cut`. */
const ENDING = { usual: 2, times: 3, cut: 5 };
/** A hypothesis this far behind the outputs is given up. */
const SLACK = 3;
/** The rank of an output changes until the model's own text has ended, so some spare ones are kept. */
const SPARE = 32;

/** A run of up to `period` tokens that comes a third time in a row is padding, and each token from there costs `cost`. */
const LOOP = { period: 8, cost: 3 };

function loopingIn(tokens: readonly number[]): number {
  const looping = new Set<number>();
  for (let period = 1; period <= LOOP.period; period++) {
    for (let at = period, run = 0; at < tokens.length; at++) {
      run = tokens[at] === tokens[at - period] ? run + 1 : 0;
      if (run > Math.max(period, 2)) looping.add(at);
    }
  }
  return looping.size;
}

export interface FitSettings {
  readonly capacity: number;
  /** Whether to follow every hypothesis to its end. */
  readonly exhaustive: boolean;
  /** Whether length earns anything. It does not where a shape says what the output must have. */
  readonly rewards: boolean;
  readonly identity?: Identity;
}

export class FitPool implements Pool {
  readonly takesAll = true;
  #ranked: Ranked[] = [];
  #reward = 0;
  /** The length of the model's own text, as far as it is known. */
  #ownLength = 0;
  #rewarded = Infinity;
  readonly #looping = new WeakMap<Hypothesis, number>();

  constructor(private readonly settings: FitSettings) {}

  get entries(): Finished[] {
    return this.#ranked;
  }

  watch({ node, score, constraint }: Hypothesis, wouldEnd: boolean): void {
    if (this.#rewarded < Infinity || !this.settings.rewards) return;
    this.#reward = Math.max(0, (REWARD * -score) / Math.max(1, node.depth));
    this.#ownLength = node.depth + 1;
    if (wouldEnd) this.#rewarded = this.#ownLength + constraint.owed + GRACE;
    this.#ranked = this.#ranked.map((each) => this.#rank(each)).sort((a, b) => b.rank - a.rank);
  }

  add(finished: Finished): void {
    const { capacity, identity } = this.settings;
    this.#looping.set(finished.hypothesis, loopingIn(finished.hypothesis.node.tokens()));
    this.#ranked = rankedWith(this.#ranked, this.#rank(finished), capacity + SPARE, identity);
  }

  admits(hypothesis: Hypothesis): boolean {
    const { capacity, exhaustive } = this.settings;
    return exhaustive || this.#merit(hypothesis) + SLACK > (this.#ranked[capacity - 1]?.rank ?? -Infinity);
  }

  /** The search ends when no hypothesis is admitted. */
  isSettled(): boolean {
    return false;
  }

  #merit(hypothesis: Hypothesis): number {
    return worthOf(hypothesis) + this.#reward * Math.min(hypothesis.node.depth, this.#rewarded);
  }

  #rank({ hypothesis, reason }: Finished): Ranked {
    const cost = hypothesis.parent!.score - hypothesis.score;
    const ending = reason === "length" ? ENDING.cut : ENDING.times * Math.max(0, cost - ENDING.usual);
    const shortfall = Math.max(0, FULL * this.#ownLength - hypothesis.node.depth);
    return {
      hypothesis,
      reason,
      rank: this.#merit(hypothesis) - ending - shortfall - LOOP.cost * this.#looping.get(hypothesis)!,
    };
  }
}

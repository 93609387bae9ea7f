// One round's options, and which of them survive. Scorers are asked only about those that still could.
import { allocateBanks } from "@steerbeam/core-native";
import { type Draft, draftOf, type Judged, likelihood, type Option } from "./draft.js";
import { type Rate, rate, type Search } from "./effects.js";
import { asRead, type Hypothesis } from "./hypothesis.js";
import { numberOf, type Score, type Scorer } from "./scorer.js";
import { inPhase } from "./stopwatch.js";

export interface SelectionRules {
  readonly source: string;
  readonly plan: readonly string[];
  readonly scorers: readonly Scorer[];
  /** How many survive. */
  readonly places: number;
  readonly banks: number;
  readonly bankOf: (hypothesis: Hypothesis) => number;
  /** Whether to judge even the options that cannot win. The survivors are the same. */
  readonly exhaustive: boolean;
}

/** The scorers' first call takes this many sentences for each place. Each later one takes twice the one before. */
const FIRST_CALL = 2;

export class Selection {
  readonly #drafts = new Map<Option, Draft>();
  #options: Option[] = [];

  constructor(
    private readonly parents: readonly Draft[],
    private readonly rules: SelectionRules,
  ) {}

  *enter(options: readonly Option[]): Search<void> {
    const { rules } = this;
    const rank = ({ parent }: Option) => this.parents.indexOf(parent);
    // Ties must not depend on the order in which drafts got their options.
    this.#options = [...this.#options, ...options].sort((a, b) => rank(a) - rank(b));
    // A scorer's term is never above 0.
    const best = ({ parent, hypothesis }: Option) => likelihood(hypothesis) + parent.carried;
    let waiting = options.toSorted((a, b) => best(b) - best(a));
    for (let count = rules.exhaustive ? Infinity : FIRST_CALL * rules.places; waiting.length > 0; count *= 2) {
      yield* this.judge(waiting.slice(0, count));
      const bars = this.#bars();
      waiting = waiting.slice(count).filter((option) => best(option) >= bars[rules.bankOf(option.hypothesis)]!);
    }
  }

  /** Whether an option with at most this score could survive, in any bank. */
  admits(score: number): boolean {
    return this.#bars().some((bar) => score >= bar);
  }

  /** Best first. Of one draft's options in a bank that read the same, only the best is listed. */
  ranking(): Judged[] {
    const seen = new Set<string>();
    const isNew = ({ option: { parent, hypothesis, text } }: Judged) => {
      const key = `${this.parents.indexOf(parent)} ${this.rules.bankOf(hypothesis)} ${asRead(text)}`;
      return !seen.has(key) && seen.add(key);
    };
    return this.#options
      .filter((option) => this.#drafts.has(option))
      .map((option) => ({ option, draft: this.#drafts.get(option)! }))
      .sort((a, b) => b.draft.score - a.draft.score)
      .filter(isNew);
  }

  /** The best of each bank. */
  leaders(): Judged[] {
    const banks = new Set<number>();
    return this.ranking().filter(({ option }) => banks.size < banks.add(this.rules.bankOf(option.hypothesis)).size);
  }

  /** Best first. */
  survivors(): Draft[] {
    const { bankOf, banks, places } = this.rules;
    const drafts = this.ranking().map(({ draft }) => draft);
    const scores = Float64Array.from(drafts, ({ score }) => score);
    const banked = Int32Array.from(drafts, ({ hypothesis }) => bankOf(hypothesis));
    const chosen = inPhase("banks", () => allocateBanks(scores, banked, banks, places));
    return Array.from(chosen, (index) => drafts[index]!);
  }

  /** For each bank, the score below which a draft has enough better ones there to fill every place. */
  #bars(): number[] {
    const { bankOf, banks, places } = this.rules;
    const scores = Array.from({ length: banks }, (): number[] => []);
    for (const { draft } of this.ranking()) scores[bankOf(draft.hypothesis)]!.push(draft.score);
    return scores.map((each) => each[places - 1] ?? -Infinity);
  }

  /** Makes drafts of options, whether or not they are entered. */
  *judge(options: readonly Option[]): Search<Draft[]> {
    const { source, plan, scorers } = this.rules;
    const fresh = options.filter((option) => !this.#drafts.has(option));
    const ask = (scorer: Scorer, { parent, text }: Option, place: number): Rate => {
      const before = parent.sentences
        .map((sentence) => sentence.text)
        .join("")
        .trim();
      return { kind: "rate", scorer, item: { source, before, text: text.trim(), label: plan[place] } };
    };

    // The scorer of labels settles each option's place, and then the others are asked about that label alone.
    const labeller = scorers.find(({ labels }) => labels);
    const others = scorers.filter((scorer) => scorer !== labeller);
    const fits = [
      ...(yield* rate(labeller ? fresh.flatMap((each) => each.places.map((at) => ask(labeller, each, at))) : [])),
    ];
    const placed = fresh.map((option) => {
      const own = fits.splice(0, option.places.length);
      const best = own.reduce<number>((leader, fit, at) => (numberOf(fit) > numberOf(own[leader]!) ? at : leader), 0);
      return {
        option,
        place: option.places[best]!,
        scores: new Map<Scorer, Score>(labeller && [[labeller, own[best]!]]),
      };
    });
    const rest = [
      ...(yield* rate(placed.flatMap(({ option, place }) => others.map((each) => ask(each, option, place))))),
    ];
    for (const { option, place, scores } of placed) {
      for (const scorer of others) scores.set(scorer, rest.shift()!);
      this.#drafts.set(option, draftOf(option, place, { text: option.text, label: plan[place]!, scores }));
    }
    return options.map((option) => this.#drafts.get(option)!);
  }
}

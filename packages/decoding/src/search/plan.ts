// Sentence-level beam search (Shen et al., 2022): each round writes options for the next sentence of each draft, and
// keeps the drafts that are both likely and true to the plan.

import type { Draft, DraftSentence, Option } from "./draft.js";
import { lockstep, type Search } from "./effects.js";
import { asRead, endOf, type Span } from "./hypothesis.js";
import { movesFrom } from "./moves.js";
import { REMEDIES } from "./remedies.js";
import { logOf, type Opener, remediesIn, type Scorer } from "./scorer.js";
import { deriveSeed } from "./seed.js";
import { Selection, type SelectionRules } from "./selection.js";
import { LONG_SENTENCE, type SentenceEnd, SentenceEnding } from "./sentence-ending.js";
import { type OptionSettings, sentenceOptions, type Written } from "./sentence-options.js";
import { emptyHypothesis, type Task } from "./task.js";

export interface PlanStrategy extends OptionSettings {
  readonly kind: "plan";
  readonly plan: readonly string[];
  readonly scorers: readonly Scorer[];
  /** What a label stands for: one sentence, or a run of them. */
  readonly unit: "sentence" | "segment";
  /** By sentence, this is the plan's length. */
  readonly maxSentences: number;
  readonly keep: number;
  readonly best: number;
  readonly sentenceEnd: SentenceEnd;
  readonly openers: ReadonlyMap<string, readonly Opener[]>;
}

interface Round {
  readonly number: number;
  readonly parents: readonly Draft[];
  readonly attempt: (typeof ATTEMPTS)[number];
}

/**
 * A round is played again while no option ends: first with more and other samples, and then with more room. In the last
 * attempt a sentence may use the tokens of those after it, and so has to write all that is still owed.
 */
const ATTEMPTS = ["usual", "redrawn", "last"] as const;
const REDRAWN_OPTIONS = 16;

/** A last segment is over when the log-probability of its label for the model's next sentence is below this. */
const OFF_LABEL = -5;

/** The log-probability of its label. */
const fitOf = ({ scores }: DraftSentence): number => logOf([...scores].find(([{ labels }]) => labels)?.[1] ?? 1);

function sentencesAgreedBy([first, ...others]: readonly Draft[]): readonly DraftSentence[] {
  return first?.sentences.filter((sentence, at) => others.every(({ sentences }) => sentences[at] === sentence)) ?? [];
}

class PlanSearch {
  /** Drafts whose last segment is over. */
  readonly #done: Draft[] = [];

  constructor(
    private readonly task: Task,
    private readonly strategy: PlanStrategy,
  ) {}

  *run(): Search<Draft[]> {
    const { task, strategy } = this;
    const hypothesis = emptyHypothesis(task);
    let drafts: readonly Draft[] = [{ hypothesis, sentences: [], place: -1, carried: 0, score: 0, cut: false }];
    for (let number = 0; number < strategy.maxSentences; number++) {
      drafts = yield* this.#unfinished(drafts);
      let survivors: Draft[] = [];
      for (const attempt of ATTEMPTS) {
        survivors = yield* this.#play({ number, parents: drafts, attempt });
        if (survivors.length > 0 || this.#done.length > 0 || task.deadline?.missed) break;
      }
      if (survivors.length === 0) return this.#best(this.#done.length > 0 ? [] : drafts);
      drafts = survivors;
      if (drafts[0]!.cut) break;
      task.tree.held.clear();
      for (const { hypothesis } of drafts) task.tree.held.add(hypothesis.node);
      yield [{ kind: "commit", sentences: sentencesAgreedBy([...drafts, ...this.#done]) }];
      task.onAgreed?.([...drafts, ...this.#done].map(({ hypothesis }) => hypothesis));
    }
    return this.#best(drafts);
  }

  #best(last: readonly Draft[]): Draft[] {
    const { unit, best } = this.strategy;
    const unmet = ({ hypothesis }: Draft) => (this.task.filter ? 0 : hypothesis.constraint.unmet);
    // Segments end after different numbers of sentences, and a sum over them would favour the fewest.
    const score = ({ score, carried, sentences }: Draft) =>
      unit === "segment" ? score - carried + carried / sentences.length : score;
    return [...this.#done, ...last]
      .filter((draft) => draft.sentences.length > 0)
      .sort((a, b) => unmet(a) - unmet(b) || b.place - a.place || score(b) - score(a))
      .slice(0, best);
  }

  #inLastSegment({ place }: Draft): boolean {
    return place === this.strategy.plan.length - 1;
  }

  #mayEnd(draft: Draft): boolean {
    return (
      this.#inLastSegment(draft) && (this.task.filter !== undefined || draft.hypothesis.constraint.status === "met")
    );
  }

  /** Sets aside the drafts that have followed the whole plan, and that the model would now end. */
  *#unfinished(drafts: readonly Draft[]): Search<Draft[]> {
    const { task } = this;
    const ends = function* ({ hypothesis }: Draft): Search<boolean> {
      if (hypothesis.node.depth >= task.maxNewTokens) return true;
      const span = { start: hypothesis, limit: task.maxNewTokens, final: false };
      const [row] = yield* movesFrom({ task, span, count: 1, beam: false }, [hypothesis]);
      return row!.ranked[0]?.finished !== undefined;
    };
    const complete = drafts.filter((draft) => this.#mayEnd(draft));
    const verdicts = yield* lockstep(complete.map(ends));
    this.#done.push(...complete.filter((_, index) => verdicts[index]));
    return drafts.filter((draft) => !this.#done.includes(draft));
  }

  /**
   * A round's survivors, best first. Drafts that are far behind wait for the others' options, which usually show that
   * theirs cannot win: no sentence can score more than one of certain tokens, as long as the limit, that every scorer is
   * sure of.
   */
  *#play(round: Round): Search<Draft[]> {
    const rules = this.#rules(round);
    const selection = new Selection(round.parents, rules);
    const hope = (parent: Draft) => parent.hypothesis.ruledLogProb / this.#span(parent, round).limit + parent.carried;
    const waits = (parent: Draft) =>
      !rules.exhaustive && rules.banks === 1 && !this.#mayEnd(parent) && hope(parent) < round.parents[0]!.score;

    yield* this.#enter(
      selection,
      round.parents.filter((parent) => !waits(parent)),
      round,
    );
    yield* this.#enter(
      selection,
      round.parents.filter((parent) => waits(parent) && selection.admits(hope(parent))),
      round,
    );
    yield* this.#remedy(selection, round);
    const survivors = selection.survivors();
    this.task.trace?.round(selection.ranking(), survivors);
    return survivors;
  }

  *#enter(selection: Selection, parents: readonly Draft[], round: Round): Search<void> {
    const written = (yield* lockstep(parents.map((parent) => this.#optionsOf(parent, round)))).flat();
    const whole = written.filter(({ cut }) => !cut);
    const options =
      round.attempt === "last" && whole.length === 0 ? written.filter((each) => this.#mayStandCut(each)) : whole;
    // A draft's first option speaks for the model. If it leaves the last label, or there is none, the draft is done.
    const complete = parents.filter((parent) => this.#mayEnd(parent));
    const leads = complete.flatMap((parent) => options.find((option) => option.parent === parent) ?? []);
    const terms = (yield* selection.judge(leads)).map(({ sentences }) => fitOf(sentences.at(-1)!));
    const goingOn = leads.filter((_, index) => terms[index]! >= OFF_LABEL).map(({ parent }) => parent);
    this.#done.push(...complete.filter((parent) => !goingOn.includes(parent)));
    yield* selection.enter(options.filter(({ parent }) => !this.#done.includes(parent)));
  }

  /** Writes more options for each bank whose best sentence has failed a scorer that knows of remedies. */
  *#remedy(selection: Selection, round: Round): Search<void> {
    for (const remedy of REMEDIES) {
      const failures = selection.leaders().flatMap(({ option, draft }) => {
        const remedies = remediesIn(draft.sentences.at(-1)!.scores);
        return remedies ? [{ option, remedies }] : [];
      });
      if (failures.length === 0 || this.task.deadline?.missed) return;
      for (const { option, remedies } of failures) {
        const span = this.#span(option.parent, round);
        const written = yield* remedy({ task: this.task, span, failed: option.hypothesis, remedies });
        yield* selection.enter(this.#asOptions(option.parent, span, written).filter(({ cut }) => !cut));
      }
    }
  }

  /** A sentence that ran away is left out, unless the text would then lack something, or be empty. */
  #mayStandCut({ parent, hypothesis }: Option): boolean {
    const { sentences, hypothesis: before } = parent;
    const atLimit = hypothesis.node.depth >= this.task.maxNewTokens;
    return atLimit || sentences.length === 0 || hypothesis.constraint.unmet < before.constraint.unmet;
  }

  /**
   * With goals the places are shared among banks, so that a draft which has reached one survives beside a likelier one
   * that has put it off. All that keep an even pace through the plan share the top bank: a reward for being further ahead
   * would pile the goals into the first sentence.
   */
  #rules({ number, attempt }: Round): SelectionRules {
    const { task, strategy } = this;
    const last = number === strategy.maxSentences - 1;
    const goals = task.constraint.unmet;
    const due = Math.min(goals, Math.ceil((goals * (number + 1)) / strategy.plan.length));
    const top = last ? 0 : Math.min(due, strategy.keep - 1);
    return {
      ...strategy,
      source: task.source,
      places: last && strategy.unit === "sentence" ? strategy.best : strategy.keep,
      banks: top + 1,
      bankOf: ({ constraint }) => Math.max(0, top - Math.max(0, due - (goals - constraint.unmet))),
      exhaustive: task.trace !== undefined || attempt === "last",
    };
  }

  /** A segment may go on only while there are sentences to spare for the labels after it. */
  #placesAfter({ place, sentences }: Draft): number[] {
    const { plan, maxSentences } = this.strategy;
    const mayStay = place >= 0 && maxSentences - sentences.length > plan.length - 1 - place;
    return [...(mayStay ? [place] : []), ...(place + 1 < plan.length ? [place + 1] : [])];
  }

  #span(parent: Draft, { number, attempt }: Round): Span & { readonly ending: SentenceEnding } {
    const { task, strategy } = this;
    const start = parent.hypothesis;
    const owed = task.filter ? 0 : start.constraint.owed;
    const last = number === strategy.maxSentences - 1;
    const later = Math.max(0, strategy.plan.length - 2 - parent.place);
    const left = task.maxNewTokens - start.node.depth;
    // Up to about twice an even share, keeping back what is owed.
    const share = later === 0 ? left : Math.floor((2 * (left - owed)) / (later + 2));
    // A sentence that passes this is taken never to end.
    const longest = Math.max(LONG_SENTENCE, Math.floor((2 * task.maxNewTokens) / (strategy.plan.length + 1)));
    const length = attempt === "last" ? Math.min(left, longest + owed) : Math.min(share, LONG_SENTENCE + owed);
    const previous = parent.sentences.at(-1)?.text;
    return {
      start,
      ending: new SentenceEnding(task, { sentenceEnd: strategy.sentenceEnd, start, previous, last }),
      limit: start.node.depth + Math.max(0, length),
      final: !task.filter && (last || this.#inLastSegment(parent) || attempt === "last"),
    };
  }

  *#optionsOf(parent: Draft, round: Round): Search<Option[]> {
    const { task, strategy } = this;
    const span = this.#span(parent, round);
    if (span.limit === span.start.node.depth) return [];
    const index = round.parents.indexOf(parent);
    const redrawn = round.attempt === "redrawn";
    const seed = deriveSeed(strategy.randomness.seed, [round.number, index, ...(redrawn ? [1] : [])]);
    const count = Math.max(strategy.options, redrawn ? Math.ceil(REDRAWN_OPTIONS / round.parents.length) : 0);
    const settings = { ...strategy, options: count, randomness: { ...strategy.randomness, seed } };
    const openers = this.#openersFor(parent, index);
    return this.#asOptions(parent, span, yield* sentenceOptions(task, span, settings, openers));
  }

  #asOptions(parent: Draft, span: Span & { readonly ending: SentenceEnding }, written: readonly Written[]): Option[] {
    const places = this.#placesAfter(parent);
    const options = new Map<unknown, Option>();
    for (const { method, ...finished } of written) {
      // The plan decides where the text ends, so the model's wish to stop is only the end of a sentence.
      const hypothesis = endOf(finished);
      const text = span.ending.textOf(hypothesis);
      const key = hypothesis.node.tokens(span.start.node.depth).join();
      if (asRead(text) === "" || options.has(key)) continue;
      options.set(key, { parent, hypothesis, text, method, places, cut: finished.reason === "length" });
    }
    return [...options.values()];
  }

  /** Up to half of a draft's options begin with its next label's openers. Each draft takes the next few in the list. */
  #openersFor({ place }: Draft, index: number): (readonly number[])[] {
    const { plan, openers, options } = this.strategy;
    const isBegun = place < 0 && this.task.spell(this.task.forcedFirst) !== "";
    const all = !isBegun && place + 1 < plan.length ? (openers.get(plan[place + 1]!) ?? []) : [];
    const count = Math.min(all.length, Math.ceil(options / 2));
    return Array.from(
      { length: count },
      (_, at) => all[(index * count + at) % all.length]![place < 0 ? "first" : "later"],
    );
  }
}

/** The best drafts. One that the length limit stopped may not have reached the plan's last label. */
export function searchPlan(task: Task, strategy: PlanStrategy): Search<Draft[]> {
  return new PlanSearch(task, strategy).run();
}

// Sentence-level beam search (Shen et al., 2022): each round writes options for the next sentence of each draft, and
// keeps the drafts that are both likely and true to the plan.
import { allocateBanks } from "@steerbeam/core-native";
import { inPhase } from "../profile/stopwatch.js";
import { asRead, emptyHypothesis, type Hypothesis, type Task } from "./hypothesis.js";
import { deriveSeed } from "./seed.js";
import { type SentenceEnd, SentenceEnding } from "./sentence-ending.js";
import { type OptionSettings, sentenceOptions } from "./sentence-options.js";
import { classify, type LabelProbabilities, lockstep, type Search } from "./tree.js";

export interface PlanStrategy extends OptionSettings {
  readonly kind: "plan";
  readonly plan: readonly string[];
  readonly keep: number;
  readonly guideWeight: number;
  readonly best: number;
  readonly sentenceEnd: SentenceEnd;
}

export interface DraftSentence {
  /** As written, with its leading space. */
  readonly text: string;
  readonly labels: LabelProbabilities;
}

export interface Draft {
  readonly hypothesis: Hypothesis;
  readonly sentences: readonly DraftSentence[];
  /** The sum over its sentences of the log-probability of the label asked for. */
  readonly obedience: number;
  /** Whether the length limit fell inside its last sentence. */
  readonly cut: boolean;
}

interface Option {
  readonly parent: Draft;
  readonly hypothesis: Hypothesis;
  readonly text: string;
  readonly cut: boolean;
}

/** Options are given up at this length, unless none ends sooner: the whole round waits for the longest. */
const LONG_SENTENCE = 96;
/** Keeps a guide's flat "no" from making all drafts equally impossible. */
const LEAST_PROBABILITY = 1e-12;

class PlanSearch {
  constructor(
    private readonly task: Task,
    private readonly strategy: PlanStrategy,
  ) {}

  *run(): Search<Draft[]> {
    const { task, strategy } = this;
    let drafts: Draft[] = [{ hypothesis: emptyHypothesis(task), sentences: [], obedience: 0, cut: false }];
    for (const [round, label] of strategy.plan.entries()) {
      let options = (yield* this.#options(drafts, round, "share")).filter((option) => !option.cut);
      if (options.length === 0) options = yield* this.#options(drafts, round, "all");
      if (options.length === 0) break;
      const whole = options.filter((option) => !option.cut);

      const judged = yield* this.#judge(whole.length > 0 ? whole : options, label);
      drafts = inPhase("banks", () => this.#survivors(judged, round));
      task.tree.held.clear();
      for (const { hypothesis } of drafts) task.tree.held.add(hypothesis.node);
      if (whole.length === 0) break;
    }
    return drafts
      .filter((draft) => draft.sentences.length > 0)
      .sort((a, b) => (task.filter ? 0 : a.hypothesis.required.unmet - b.hypothesis.required.unmet))
      .slice(0, strategy.best);
  }

  /** With `all`, a sentence may use every token that is left, and so has to meet the phrases that are still owed. */
  *#options(drafts: readonly Draft[], round: number, budget: "share" | "all"): Search<Option[]> {
    const searches = drafts.map((draft, index) => this.#optionsOf(draft, round, index, budget));
    return (yield* lockstep(searches)).flat();
  }

  *#optionsOf(parent: Draft, round: number, index: number, budget: "share" | "all"): Search<Option[]> {
    const { task, strategy } = this;
    const start = parent.hypothesis;
    const { owed } = start.required;
    const later = strategy.plan.length - 1 - round;
    const left = task.maxNewTokens - start.node.depth;
    // Up to about twice an even share, keeping back what the phrases need.
    const share = later === 0 ? left : Math.floor((2 * (left - owed)) / (later + 2));
    const length = budget === "all" ? left : Math.min(share, LONG_SENTENCE + owed);
    if (length < 1) return [];

    const previous = parent.sentences.at(-1)?.text;
    const ending = new SentenceEnding(task, { sentenceEnd: strategy.sentenceEnd, start, previous, last: later === 0 });
    const stretch = {
      start,
      ending,
      limit: start.node.depth + length,
      final: !task.filter && (later === 0 || budget === "all"),
    };
    const randomness = { ...strategy.randomness, seed: deriveSeed(strategy.randomness.seed, [round, index]) };
    const options = new Map<string, Option>();
    for (const finished of yield* sentenceOptions(task, stretch, { ...strategy, randomness })) {
      // The plan decides where the text ends, so the model's wish to stop is only the end of a sentence.
      const hypothesis = finished.reason === "eos" ? finished.hypothesis.parent! : finished.hypothesis;
      const option = { parent, hypothesis, text: ending.textOf(hypothesis), cut: finished.reason === "length" };
      const key = asRead(option.text);
      if (key !== "" && !options.has(key)) options.set(key, option);
    }
    return [...options.values()];
  }

  *#judge(options: readonly Option[], label: string): Search<Draft[]> {
    const sentences = [...new Set(options.map(({ text }) => text.trim()))];
    const verdicts = yield* classify(sentences);
    return options.map(({ parent, hypothesis, text, cut }) => {
      const labels = verdicts[sentences.indexOf(text.trim())]!;
      const obedience = parent.obedience + Math.log(Math.max(labels[label] ?? 0, LEAST_PROBABILITY));
      return { hypothesis, sentences: [...parent.sentences, { text, labels }], obedience, cut };
    });
  }

  /**
   * The drafts that go on, best first. With phrases they are shared among banks, so that a draft which has placed one
   * survives beside a likelier one that has put it off. All that keep an even pace through the plan share the top bank:
   * a reward for being further ahead would pile the phrases into the first sentence.
   */
  #survivors(drafts: readonly Draft[], round: number): Draft[] {
    const { plan, keep, guideWeight } = this.strategy;
    const phrases = this.task.required.unmet;
    const due = Math.ceil((phrases * (round + 1)) / plan.length);
    const top = Math.min(due, keep - 1);
    const banks = drafts.map(({ hypothesis }) => {
      const behind = Math.max(0, due - (phrases - hypothesis.required.unmet));
      return Math.max(0, top - behind);
    });
    const scores = drafts.map(
      ({ hypothesis, obedience }) => hypothesis.ruledLogProb / hypothesis.node.depth + guideWeight * obedience,
    );
    return Array.from(allocateBanks(new Float64Array(scores), new Int32Array(banks), top + 1, keep), (i) => drafts[i]!);
  }
}

/** The best drafts. One that the length limit stopped may have fewer sentences than the plan has labels. */
export function searchPlan(task: Task, strategy: PlanStrategy): Search<Draft[]> {
  return new PlanSearch(task, strategy).run();
}

/** A plan with its runs of one label merged. */
export const segmentsOf = (plan: readonly string[]): string[] => plan.filter((label, at) => label !== plan[at - 1]);

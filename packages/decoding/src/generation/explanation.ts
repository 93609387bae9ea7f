// A search's trace, as plain data.

import { type PlannedSentence, planned } from "../scorers/guide.js";
import { type Draft, likelihood, type Method } from "../search/draft.js";
import { type Hypothesis, pathOf } from "../search/hypothesis.js";
import type { Task } from "../search/task.js";
import type { TracedRound, TracedStep } from "../search/trace.js";
import { spansIn } from "./token-spans.js";

/** A token that some hypothesis took, or was refused. */
export interface ExplainedToken {
  readonly text: string;
  readonly logProb: number;
  /** The tokens of required phrases that the hypothesis has then written. */
  readonly bank: number;
}

export interface ExplainedChoice extends ExplainedToken {
  /** Where it lies in the output's text, without the space around it. */
  readonly start: number;
  readonly end: number;
  /** The likeliest token that was on offer instead, unless this was it. */
  readonly favourite?: ExplainedToken;
}

export interface ExplainedHypothesis extends ExplainedToken {
  /** The index, among the step before's `live`, of the hypothesis that it continues. */
  readonly parent: number;
  /** Whether the output goes this way. */
  readonly chosen: boolean;
}

export interface ExplainedOption extends PlannedSentence {
  /** The index, among the round before's options, of the draft that it continues. -1 in the first round. */
  readonly parent: number;
  readonly method: Method;
  /** The mean log-probability of the draft's tokens. */
  readonly likelihood: number;
  /** That, plus the guide's weighted term. */
  readonly score: number;
  readonly survived: boolean;
  /** Whether the output holds it. */
  readonly chosen: boolean;
}

/** What the search weighed on its way to the best output. */
export interface Explanation {
  /** The output's own tokens. */
  readonly path: readonly ExplainedChoice[];
  /** The bank of a hypothesis that has met every phrase. */
  readonly topBank: number;
  /** A beam's steps: who went on, and the phrases' tokens that the filter refused. Empty with a plan. */
  readonly steps: readonly {
    readonly live: readonly ExplainedHypothesis[];
    readonly refused: readonly ExplainedHypothesis[];
  }[];
  /** A plan's rounds, each with its options, best first. */
  readonly rounds: readonly (readonly ExplainedOption[])[];
  /** With a checker: the sentences that it failed, in the order in which they were written. */
  readonly refused?: readonly { readonly text: string; readonly score: number }[];
}

function explainRound({ ranking, survivors }: TracedRound, before: readonly Draft[], output: Draft["sentences"]) {
  return ranking.map(({ option, draft }): ExplainedOption => {
    const sentence = draft.sentences.at(-1)!;
    return {
      ...planned(sentence, sentence.text),
      parent: before.indexOf(option.parent),
      method: option.method,
      likelihood: likelihood(draft.hypothesis),
      score: draft.score,
      survived: survivors.includes(draft),
      chosen: output.includes(sentence),
    };
  });
}

export function explain(
  text: string,
  { hypothesis, sentences }: Pick<Draft, "hypothesis" | "sentences">,
  { trace, spell, constraint: { owedAfresh: topBank } }: Omit<Task, "tree">,
): Explanation | undefined {
  if (!trace) return undefined;
  const path = pathOf(hypothesis);
  const tokenOf = ({ node, logProb, parent, constraint }: Hypothesis): ExplainedToken => ({
    text: spell([node.token]),
    logProb: logProb - parent!.logProb,
    bank: Math.max(0, topBank - constraint.owed),
  });
  const explainStep = ({ live, refused }: TracedStep, at: number) => {
    const linked = (each: Hypothesis) => ({
      ...tokenOf(each),
      parent: trace.steps[at - 1]?.live.indexOf(each.parent!) ?? 0,
      chosen: each === path[at],
    });
    return { live: live.map(linked), refused: refused.map(linked) };
  };
  return {
    path: spansIn(text, hypothesis.node.tokens(), spell).map((span, at) => {
      const choice = { ...tokenOf(path[at]!), ...span };
      const favourite = trace.favourites.get(path[at]!.parent!);
      return favourite && favourite.logProb > path[at]!.logProb ? { ...choice, favourite: tokenOf(favourite) } : choice;
    }),
    topBank,
    steps: trace.steps.map(explainStep),
    rounds: trace.rounds.map((round, at) =>
      explainRound(round, trace.rounds[at - 1]?.ranking.map(({ draft }) => draft) ?? [], sentences),
    ),
  };
}

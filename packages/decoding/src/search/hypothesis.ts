import type { Edits, Sampling } from "@steerbeam/core-native";
import type { Prohibitions, Requirements } from "./constraints.js";
import type { Trace } from "./trace.js";
import type { Tree, TreeNode } from "./tree.js";

/** What a token must have to pass for plausible (Mao et al., 2021). 0 turns a test off. */
export interface Filter {
  readonly rank: number;
  readonly probability: number;
}

/** One input's decoding problem: the same for every kind of search. */
export interface Task {
  readonly tree: Tree;
  /** The decoder's tokens up to and including the root. */
  readonly prefix: readonly number[];
  readonly eos: readonly number[];
  readonly maxNewTokens: number;
  /** Tokens that take the first and the last place, at no cost. */
  readonly forcedFirst: number | undefined;
  readonly forcedLast: number | undefined;
  readonly edits: (tokens: readonly number[], generated: number) => Edits;
  /** Whether beam scores are renormalised after the edits. */
  readonly renormalise: boolean;
  readonly required: Requirements;
  /** Where set, no phrase is compulsory, and a phrase's token is offered only if it passes. */
  readonly filter: Filter | undefined;
  readonly forbidden: Prohibitions;
  /** The text that tokens add, with no clean-up. */
  readonly spell: (tokens: readonly number[]) => string;
  readonly trace: Trace | undefined;
}

export type Randomness = Omit<Sampling, "keep">;

/** An output so far. It points into the tree, so forking one copies nothing. */
export interface Hypothesis {
  readonly node: TreeNode;
  readonly parent: Hypothesis | undefined;
  /** The sum of its tokens' scores after the rules: what a beam ranks by. */
  readonly score: number;
  /** The sum of the model's own log-probabilities. */
  readonly logProb: number;
  /** The same under the distribution that the rules leave: comparable between sampled and beam hypotheses. */
  readonly ruledLogProb: number;
  readonly required: Requirements;
  readonly forbidden: Prohibitions;
}

export interface Finished {
  readonly hypothesis: Hypothesis;
  /** `sentence` is the end of a sentence after which the model had more to say. */
  readonly reason: "eos" | "length" | "sentence";
}

/** Decides where a search stops short of the end-of-text token and the length limit. */
export interface Ending {
  /** Whether the end-of-text token may follow. */
  allowsEos(hypothesis: Hypothesis): boolean;
  /** Whether nearly anything that came next would begin another sentence. */
  seemsOver(hypothesis: Hypothesis): boolean;
  /** A hypothesis just extended may go on, be refused, or show that the sentence ended at one of its ancestors. */
  judge(hypothesis: Hypothesis): "open" | "refused" | Hypothesis;
}

/** The part of an output that one search writes: all of it, or a sentence. */
export interface Stretch {
  readonly start: Hypothesis;
  /** The depth at which it is cut. */
  readonly limit: number;
  /** Whether the required phrases must all be met by its end. */
  readonly final: boolean;
  readonly ending?: Ending;
}

/** Equal for texts that a reader would not tell apart: "dollars ." and "dollars.". */
export const asRead = (text: string): string => text.replace(/\s+(?=\p{P})/gu, "").trim();

export function emptyHypothesis({ tree, required, forbidden }: Task): Hypothesis {
  return { node: tree.root, parent: undefined, score: 0, logProb: 0, ruledLogProb: 0, required, forbidden };
}

export function wholeOutput(task: Task): Stretch {
  return { start: emptyHypothesis(task), limit: task.maxNewTokens, final: !task.filter };
}

import type { Edits, Sampling } from "@steerbeam/core-native";
import type { Allocation } from "./allocation.js";
import type { ConstraintState } from "./constraint.js";
import type { Deadline } from "./deadline.js";
import type { Filter } from "./filter.js";
import type { Hypothesis, Span } from "./hypothesis.js";
import type { Trace } from "./trace.js";
import type { Tree } from "./tree.js";

/** One input's decoding problem: the same for every kind of search. */
export interface Task {
  readonly tree: Tree;
  /** For scorers. */
  readonly source: string;
  /** The decoder's tokens up to and including the root. */
  readonly prefix: readonly number[];
  readonly eos: readonly number[];
  readonly minNewTokens: number;
  readonly maxNewTokens: number;
  /** Tokens that take the first places and the last, at no cost. */
  readonly forcedFirst: readonly number[];
  readonly forcedLast: number | undefined;
  readonly edits: (tokens: readonly number[], generated: number) => Edits;
  /** Whether beam scores are renormalised after the edits. */
  readonly renormalise: boolean;
  readonly constraint: ConstraintState;
  /** Where set, nothing that the constraint owes is compulsory, and a token that it proposes is offered only if it passes. */
  readonly filter: Filter | undefined;
  /** How a beam for a whole output, if it draws nothing, shares its places while anything is owed. */
  readonly allocation: Allocation;
  /** With which to end a sentence sooner. */
  readonly fullStop: number | undefined;
  /** The text that tokens add, with no clean-up. */
  readonly spell: (tokens: readonly number[]) => string;
  readonly trace: Trace | undefined;
  readonly deadline?: Deadline | undefined;
  /** Gets hypotheses of which one is sure to begin the best output. */
  readonly onAgreed?: Span["onAgreed"];
}

export type Randomness = Omit<Sampling, "keep">;

export function emptyHypothesis({ tree, constraint }: Task): Hypothesis {
  return { node: tree.root, parent: undefined, score: 0, logProb: 0, ruledLogProb: 0, strain: 0, loss: 0, constraint };
}

export function wholeOutput(task: Task): Span {
  return { start: emptyHypothesis(task), limit: task.maxNewTokens, final: !task.filter };
}

import type { Answer } from "@steerbeam/core-native";
import type { ConstraintState } from "./constraint.js";
import type { TreeNode } from "./tree.js";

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
  /** The sum of what each token cost beyond the most that one in its natural place does. */
  readonly strain: number;
  /** How far its last token's log-probability is below that of the model's favourite. */
  readonly loss: number;
  readonly constraint: ConstraintState;
  /** Whether the length limit has kept it from the model's first choice. */
  readonly hurried?: boolean;
}

export const nodesOf = (rows: readonly Hypothesis[]): TreeNode[] => rows.map(({ node }) => node);

/** Of two texts that are equally likely, the one with no jolt in it reads better (Meister et al., 2020). */
export const worthOf = ({ score, strain }: Hypothesis): number => score - strain;

export interface Finished {
  readonly hypothesis: Hypothesis;
  /** The model had more to say after `sentence`, which ends a sentence, and after `bound`, which ends the output. */
  readonly reason: "eos" | "length" | "sentence" | "bound";
  /** How far it is from what its constraint asked, where nothing better was found. It counts before any score. */
  readonly flaws?: number;
  /** Whether a bound ended it where the model would not have ended a sentence, or a constraint had to write its end. */
  readonly brokenOff?: boolean;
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

/** Follows a search whose constraint may end the output before the model would. */
export interface Stopping {
  /** `top` is the log-probability of the model's favourite. `leads` says that the row is the likeliest of its step. */
  note(row: Hypothesis, answer: Answer, top: number, leads: boolean): void;
  isSettled(best: Hypothesis): boolean;
  /** The places that may yet be chosen. */
  readonly noted: readonly Finished[];
}

/** The part of an output that one search writes: all of it, or a sentence. */
export interface Span {
  readonly start: Hypothesis;
  /** The depth at which it is cut. */
  readonly limit: number;
  /** Whether the constraint must be met by its end. */
  readonly final: boolean;
  readonly ending?: Ending;
  readonly stops?: Stopping;
  /** How many tokens a constraint may write by itself, the next time that the search is stuck. Default 1. */
  readonly detour?: number;
  /** Gets hypotheses of which one is sure to begin the output. */
  readonly onAgreed?: ((rivals: readonly Hypothesis[]) => void) | undefined;
}

/** Equal for texts that a reader would not tell apart: "dollars ." and "dollars.". */
export const asRead = (text: string): string => text.replace(/\s+(?=\p{P})/gu, "").trim();

/** A hypothesis and its ancestors, oldest first, from the one after `start`. */
export function pathOf(last: Hypothesis, start?: Hypothesis): Hypothesis[] {
  const path: Hypothesis[] = [];
  for (let each = last; each.node.depth > (start?.node.depth ?? 0); each = each.parent!) path.push(each);
  return path.reverse();
}

/** The longest hypothesis that begins all of these, and that stands whatever follows. */
export function agreedBy(rivals: readonly Hypothesis[]): Hypothesis {
  let common = rivals.reduce((a, b) => {
    let [one, other] = [a, b];
    // Equal tokens are not always one node: the tree forgets a child that a step did not need.
    let parting: Hypothesis | undefined;
    while (one.node !== other.node) {
      const [depth, otherDepth] = [one.node.depth, other.node.depth];
      if (depth !== otherDepth || one.node.token !== other.node.token) parting = undefined;
      else parting ??= one;
      if (depth >= otherDepth) one = one.parent!;
      if (otherDepth >= depth) other = other.parent!;
    }
    return parting ?? one;
  });
  while (common.constraint.atRisk) common = common.parent!;
  return common;
}

/** Where a sentence's own tokens end. The model's wish to stop after it is not part of it. */
export const endOf = ({ hypothesis, reason }: Finished): Hypothesis =>
  reason === "eos" && !hypothesis.constraint.closed ? hypothesis.parent! : hypothesis;

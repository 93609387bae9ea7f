// The model's log-probabilities of sequences that are given. A prefix that several share is computed once.
import type { Answer } from "@steerbeam/core-native";
import { type Expand, expand, type Search } from "./effects.js";
import type { TreeNode } from "./tree.js";

/** Bounds the logits that are held at once. */
export const ROWS_A_STEP = 128;

/** At each place of a sequence, the tokens of which any will do. The first is the one that is written. */
export type Sequence = readonly (readonly number[])[];

function inOrder(a: Sequence, b: Sequence): number {
  const at = a.findIndex(([token], place) => token !== b[place]?.[0]);
  return at < 0 ? a.length - b.length : a[at]![0]! - (b[at]?.[0] ?? -1);
}

/** For each sequence, the log-probability of each of its places. */
export function* logProbsAlong(root: TreeNode, sequences: readonly Sequence[]): Search<number[][]> {
  // Sorted, so that each step goes on from K/V that the one before has left.
  const wanted = new Map<TreeNode, Map<number, number>>();
  const paths = new Map<Sequence, Map<number, number>[]>();
  for (const sequence of sequences.toSorted(inOrder)) {
    let node = root;
    const path = sequence.map((tokens) => {
      const logProbs = wanted.get(node) ?? wanted.set(node, new Map()).get(node)!;
      for (const token of tokens) logProbs.set(token, 0);
      node = node.child(tokens[0]!);
      return logProbs;
    });
    paths.set(sequence, path);
  }
  const rows = [...wanted];
  for (let at = 0; at < rows.length; at += ROWS_A_STEP) {
    const step = rows.slice(at, at + ROWS_A_STEP);
    const answers = yield* expand(
      step.map(([node, logProbs]) => ({ kind: "expand", node, query: { count: 0, scored: [...logProbs.keys()] } })),
    );
    for (const [row, { scored }] of answers.entries()) {
      for (const { token, logProb } of scored) step[row]![1].set(token, logProb);
    }
  }
  return sequences.map((sequence) =>
    paths.get(sequence)!.map((logProbs, place) => logSumExp(sequence[place]!.map((token) => logProbs.get(token)!))),
  );
}

/** At each token on the way to a node: that token as `scored`, and the model's `count` likeliest as `ranked`. */
export function* rivalsAlong(last: TreeNode, count: number): Search<Answer[]> {
  const asked: Expand[] = [];
  for (let node = last; node.parent; node = node.parent) {
    asked.push({ kind: "expand", node: node.parent, query: { count, scored: [node.token] } });
  }
  asked.reverse();
  const answers: Answer[] = [];
  for (let at = 0; at < asked.length; at += ROWS_A_STEP)
    answers.push(...(yield* expand(asked.slice(at, at + ROWS_A_STEP))));
  return answers;
}

const logSumExp = (values: readonly number[]): number =>
  values.length === 1 ? values[0]! : Math.log(values.reduce((sum, value) => sum + Math.exp(value), 0));

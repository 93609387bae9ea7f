// A linear-chain conditional random field. A sequence of labels scores the sum of its sentences' scores and its
// transitions'. `transitions` is `[labels + 1, labels + 1]`, from a label to the next; the extra label is the edge of
// the passage, which comes before its first sentence and after its last.
import { logSumExp } from "../math.js";

export interface Chain {
  readonly labels: number;
  /** `[sentences, labels]`, of at least one sentence. */
  readonly scores: Float64Array;
  readonly transitions: ArrayLike<number>;
}

/** The forward or the backward pass, in logs: `[sentences, labels]`. A sentence's own score is left out of its sums. */
function sweep({ labels, scores, transitions }: Chain, direction: 1 | -1): Float64Array {
  const link = (near: number, far: number) =>
    transitions[direction === 1 ? near * (labels + 1) + far : far * (labels + 1) + near]!;
  const sums = new Float64Array(scores.length);
  const terms = new Float64Array(labels);
  const first = direction === 1 ? 0 : scores.length - labels;
  for (let label = 0; label < labels; label++) sums[first + label] = link(labels, label);
  const stride = direction * labels;
  for (let at = first + stride; at >= 0 && at < scores.length; at += stride) {
    for (let label = 0; label < labels; label++) {
      for (let near = 0; near < labels; near++) {
        terms[near] = sums[at - stride + near]! + scores[at - stride + near]! + link(near, label);
      }
      sums[at + label] = logSumExp(terms);
    }
  }
  return sums;
}

/** Minus the log-probability of `truth`. Adds its gradients to `gradient`, whose arrays are shaped as the chain's. */
export function chainLoss(
  chain: Chain,
  truth: readonly number[],
  gradient: { readonly scores: Float64Array; readonly transitions: Float64Array },
): number {
  const { labels, scores, transitions } = chain;
  const [side, edge] = [labels + 1, labels];
  const [before, after] = [sweep(chain, 1), sweep(chain, -1)];
  const logTotal = logSumExp(before.subarray(0, labels).map((sum, label) => sum + scores[label]! + after[label]!));

  for (let at = 0; at < scores.length; at++) {
    const label = at % labels;
    const onward = scores[at]! + after[at]! - logTotal;
    const marginal = Math.exp(before[at]! + onward);
    gradient.scores[at]! += marginal;
    if (at >= scores.length - labels) gradient.transitions[label * side + edge]! += marginal;
    if (at < labels) gradient.transitions[edge * side + label]! += marginal;
    else {
      for (let from = 0, source = at - label - labels; from < labels; from++, source++) {
        const link = from * side + label;
        gradient.transitions[link]! += Math.exp(before[source]! + scores[source]! + transitions[link]! + onward);
      }
    }
  }

  let loss = logTotal;
  for (let index = 0; index <= truth.length; index++) {
    const link = (truth[index - 1] ?? edge) * side + (truth[index] ?? edge);
    loss -= transitions[link]!;
    gradient.transitions[link]!--;
    if (index === truth.length) break;
    loss -= scores[index * labels + truth[index]!]!;
    gradient.scores[index * labels + truth[index]!]!--;
  }
  return loss;
}

/** The likeliest sequence of labels (Viterbi). */
export function bestPath({ labels, scores, transitions }: Chain): number[] {
  const [side, edge] = [labels + 1, labels];
  const best = Float64Array.from(scores);
  const bestBefore = (row: number, to: number) => {
    let [label, score] = [0, -Infinity];
    for (let from = 0; from < labels; from++) {
      const through = best[row + from]! + transitions[from * side + to]!;
      if (through > score) [label, score] = [from, through];
    }
    return { label, score };
  };
  for (let at = 0; at < best.length; at++) {
    const label = at % labels;
    best[at]! += at < labels ? transitions[edge * side + label]! : bestBefore(at - label - labels, label).score;
  }
  const path: number[] = [];
  for (let row = best.length - labels; row >= 0; row -= labels) path.push(bestBefore(row, path.at(-1) ?? edge).label);
  return path.reverse();
}

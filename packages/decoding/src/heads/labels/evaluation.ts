// How often a head is right on sentences that it was not trained on.
import { shuffled } from "../split.js";

export interface Evaluation {
  readonly sentences: number;
  readonly accuracy: number;
  /** `[true label][predicted label]`, in the order of the labels. */
  readonly confusion: readonly (readonly number[])[];
}

export function evaluate(truth: readonly number[], predicted: readonly number[], labels: number): Evaluation {
  const confusion = Array.from({ length: labels }, () => new Array<number>(labels).fill(0));
  for (const [index, label] of truth.entries()) confusion[label]![predicted[index]!]!++;
  const right = confusion.reduce((sum, row, label) => sum + row[label]!, 0);
  return { sentences: truth.length, accuracy: right / truth.length, confusion };
}

const FOLDS = 5;
/** On this many sentences, an accuracy is known to within about three points. */
const ENOUGH_HELD_OUT = 1000;

/**
 * Cross-validation that keeps each passage whole, and stops once enough sentences have been held out. Passages are
 * dealt out by their first label, so that no fold takes all of a rare one.
 */
export function folds<Passage extends { readonly truth: readonly number[] }>(
  passages: readonly Passage[],
  seed: number,
): { training: Passage[]; heldOut: Passage[] }[] {
  const order = shuffled(passages, seed).sort((a, b) => a.truth[0]! - b.truth[0]!);
  const count = Math.min(FOLDS, passages.length);
  const result = [];
  for (let fold = 0, seen = 0; fold < count && seen < ENOUGH_HELD_OUT; fold++) {
    const heldOut = order.filter((_, index) => index % count === fold);
    result.push({ training: order.filter((_, index) => index % count !== fold), heldOut });
    seen += heldOut.reduce((sum, { truth }) => sum + truth.length, 0);
  }
  return result;
}

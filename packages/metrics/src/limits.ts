// Limits on one item. Each is far above real use, and holds an item's work to some seconds.
import { SteerbeamError } from "@steerbeam/core-native";

/** In UTF-16 units. */
const MAX_TEXT_LENGTH = 2_000_000;

/** Each reference or phrase costs a pass over the text. In characters. */
const MAX_SCANNED = 100_000_000;

const shown = (count: number) => count.toLocaleString("en");

function refuse(problem: string): never {
  throw new SteerbeamError("TEXT_TOO_LONG", `${problem} Score it in parts.`);
}

export function checkLength(length: number, field: string): number {
  if (length <= MAX_TEXT_LENGTH) return length;
  return refuse(`${field} has ${length} characters, and the limit is ${MAX_TEXT_LENGTH}.`);
}

export function checkPasses(length: number, passes: number, what: string): void {
  if (length * passes <= MAX_SCANNED) return;
  const sizes = `${shown(length)} characters with ${shown(passes)} ${what}`;
  refuse(`The item compares ${sizes}, and their product is limited to ${shown(MAX_SCANNED)}.`);
}

/** A metric's own limit. It throws unless the lengths of a candidate and its references, in its unit, are allowed. */
export type Limit = (candidate: number, references: readonly number[]) => void;

const sum = (lengths: readonly number[]) => lengths.reduce((total, length) => total + length, 0);

/** For a metric whose time is the product of two lengths. It allows two texts of `side` units each. */
export function productLimit(metric: string, side: number, unit: string): Limit {
  return (candidate, references) => {
    if (candidate * sum(references) <= side ** 2) return;
    const lengths = `The item compares ${shown(candidate)} with ${shown(sum(references))} ${unit}.`;
    refuse(`${lengths} ${metric} takes time in their product, which is limited to ${shown(side)} × ${shown(side)}.`);
  };
}

/** For a metric that is slow for each word of a pair. */
export function sumLimit(metric: string, most: number): Limit {
  return (candidate, references) => {
    const words = candidate * references.length + sum(references);
    if (words <= most) return;
    const size = `${shown(words)} words, counting the candidate's once for each reference`;
    refuse(`The item has ${size}, and the limit for ${metric} is ${shown(most)}.`);
  };
}

/** For one bit-parallel pass over a table of edits or subsequences. */
export const MAX_TABLE_SIDE = 250_000;

/** Counting words costs about as much as scoring them. No limit binds an item whose characters × references are fewer. */
export const ALWAYS_ALLOWED = 40_000;

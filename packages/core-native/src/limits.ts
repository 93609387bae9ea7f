import { addon } from "./addon.js";

export interface Limits {
  readonly bytesPerSecond: number;
  /** Multiplications and additions. */
  readonly operationsPerSecond: number;
}

/**
 * Measures how fast `threads` can read `bytes` of memory (at most 2^30) over and over, and how fast they can multiply
 * and add. It blocks for about a third of a second, and for longer over much memory.
 */
export const { measureLimits } = addon as {
  measureLimits(threads: number, bytes: number, precision: "int8" | "fp32"): Limits;
};

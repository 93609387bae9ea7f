import { type TextMetric, textMetric } from "./metric.js";
import { textScorer } from "./text-scorer.js";
import { SPLIT_AT_SPACES } from "./warnings.js";

export interface UnigramF1Scores {
  /** From 0 to 1. */
  readonly f1: number;
}

const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;
/** Python's `\b` knows every script's letters, and JavaScript's does not. */
const ARTICLES = /(?<![\p{L}\p{N}])(?:an?|the)(?![\p{L}\p{N}])/gu;

/** The word overlap that dialogue papers call F1, equal to ParlAI's: no case, punctuation or articles. */
export const unigramF1: TextMetric<object, UnigramF1Scores> = textMetric({
  name: "unigramF1",
  rules: {},
  scorer: () =>
    textScorer<UnigramF1Scores>({
      name: "unigramF1",
      width: 4,
      kernel: { kind: "rouge", splitting: "whitespace", stem: false, orders: 1, subsequences: false },
      preprocess: (text) => text.toLowerCase().replace(ASCII_PUNCTUATION, " ").replace(ARTICLES, " "),
      settings: () => ({ norm: "parlai" }),
      scores: ({ values, at, count }) => ({ f1: values[at + 2]! / count }),
      mainScores: ({ f1 }) => ({ unigramF1: f1 }),
      warnings: [SPLIT_AT_SPACES],
    }),
});

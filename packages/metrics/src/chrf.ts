import { type TextMetric, textMetric } from "./metric.js";
import { flag, numberBetween, wholeNumber } from "./options.js";
import type { Sums } from "./scorer.js";
import { textScorer } from "./text-scorer.js";
import { lowerCase } from "./tokenizers.js";
import { SPLIT_AT_SPACES } from "./warnings.js";

export interface ChrfOptions {
  /** @default 6 */
  readonly characterOrder?: number;
  /** 2 makes it chrF++. @default 0 */
  readonly wordOrder?: number;
  /** How many times as much recall matters as precision. @default 2 */
  readonly beta?: number;
  /** @default false */
  readonly lowercase?: boolean;
  /** Whether character n-grams include white space. @default false */
  readonly whitespace?: boolean;
}

/** All from 0 to 100. Precision and recall are means over the orders. */
export interface ChrfScores {
  readonly score: number;
  readonly precision: number;
  readonly recall: number;
}

function chrfScores({ values, at }: Sums, width: number, beta: number): ChrfScores {
  let precision = 0;
  let recall = 0;
  let orders = 0;
  for (let first = at; first < at + width; first += 3) {
    // The candidate's count is 0 too where the reference is too short for this order.
    if (values[first] === 0) continue;
    precision += values[first + 2]! / values[first]!;
    recall += values[first + 2]! / values[first + 1]!;
    orders++;
  }
  if (precision === 0) return { score: 0, precision: 0, recall: 0 };
  precision *= 100 / orders;
  recall *= 100 / orders;
  return { score: ((1 + beta ** 2) * precision * recall) / (beta ** 2 * precision + recall), precision, recall };
}

/** chrF and chrF++, equal to sacreBLEU's. */
export const chrf: TextMetric<ChrfOptions, ChrfScores> = textMetric({
  name: "chrf",
  rules: {
    characterOrder: wholeNumber(1, 9),
    wordOrder: wholeNumber(0, 9),
    beta: numberBetween(0, 1000),
    lowercase: flag,
    whitespace: flag,
  },
  scorer({ characterOrder = 6, wordOrder = 0, beta = 2, lowercase = false, whitespace = false }: ChrfOptions) {
    const name = `chrf${"+".repeat(wordOrder)}`;
    const width = 3 * (characterOrder + wordOrder);
    return textScorer<ChrfScores>({
      name,
      width,
      kernel: { kind: "chrf", characterOrders: characterOrder, wordOrders: wordOrder, beta, whitespace },
      preprocess: lowercase ? lowerCase : undefined,
      settings: () => ({
        case: lowercase ? "lc" : "mixed",
        nc: characterOrder,
        nw: wordOrder,
        beta,
        space: whitespace,
      }),
      scores: (sums) => chrfScores(sums, width, beta),
      mainScores: ({ score }) => ({ [name]: score }),
      warnings: wordOrder > 0 ? [SPLIT_AT_SPACES] : [],
    });
  },
});

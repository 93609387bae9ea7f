import { SteerbeamError } from "@steerbeam/core-native";
import type { TextItem } from "./item.js";
import { type TextMetric, textMetric } from "./metric.js";
import { flag, numberBetween, oneOf, wholeNumber } from "./options.js";
import type { Level, Sums, WarningRule } from "./scorer.js";
import { textScorer } from "./text-scorer.js";
import { type WordTokenizer, wordTokenizer, wordTokenizerRule } from "./tokenizers.js";

export interface BleuOptions {
  /** @default "13a" */
  readonly tokenizer?: WordTokenizer;
  /** @default false */
  readonly lowercase?: boolean;
  /** How to score an n-gram order that has no match (Chen and Cherry 2014). @default "exp" */
  readonly smoothing?: "exp" | "floor" | "add-k" | "none";
  /** The floor, 0.1 by default, or k, 1 by default. */
  readonly smoothingValue?: number;
  /** Leaves out orders that are longer than the candidate. @default true for an item and false for a corpus */
  readonly effectiveOrder?: boolean;
  /** @default 4 */
  readonly maxOrder?: number;
}

export interface BleuCounts {
  /** For each order, before smoothing: the n-grams that match, and all the candidate's. */
  readonly matches: readonly number[];
  readonly totals: readonly number[];
  readonly candidateLength: number;
  /** The length of the reference that is closest to the candidate's. */
  readonly referenceLength: number;
}

export interface BleuScores extends BleuCounts {
  /** From 0 to 100. */
  readonly score: number;
  /** For each order, after smoothing, from 0 to 100. */
  readonly precisions: readonly number[];
  readonly brevityPenalty: number;
}

interface Formula {
  readonly smoothing: NonNullable<BleuOptions["smoothing"]>;
  readonly value: number;
  readonly effectiveOrder: boolean;
}

export function bleuCounts({ values, at }: Sums, orders: number): BleuCounts {
  const matches: number[] = [];
  const totals: number[] = [];
  for (let index = 0; index < orders; index++) {
    matches.push(values[at + 2 + index]!);
    totals.push(values[at + 2 + orders + index]!);
  }
  return { matches, totals, candidateLength: values[at]!, referenceLength: values[at + 1]! };
}

/** BLEU is 0 if no candidate has an n-gram of the highest order. `causes` are warnings that would explain why none has. */
export function shortCandidates(
  orders: number,
  causes: readonly WarningRule<TextItem>[],
  needsAllOrders: (level: Level) => boolean = () => true,
): WarningRule<TextItem> {
  const highest = 1 + 2 * orders;
  return {
    code: "TEXT_TOO_SHORT",
    text: `a candidate under ${orders} tokens. With no ${orders}-gram to match, BLEU-${orders} is 0 even for exact matches. Use chrF for short texts.`,
    applies: (item, values, at) =>
      values[at]! > 0 && values[at + highest] === 0 && !causes.some(({ applies }) => applies(item, values, at)),
    matters: ({ values, at, level }) => values[at + highest] === 0 && needsAllOrders(level),
  };
}

function bleuScores(counts: BleuCounts, { smoothing, value, effectiveOrder }: Formula): BleuScores {
  const { matches, totals, candidateLength, referenceLength } = counts;
  const brevityPenalty = candidateLength < referenceLength ? Math.exp(1 - referenceLength / candidateLength) : 1;
  const precisions = matches.map(() => 0);
  let orders = 0;
  let logSum = 0;
  // With no word in common the score is 0, whatever the smoothing.
  for (let share = 1; matches[0]! > 0 && orders < matches.length; orders++) {
    const added = smoothing === "add-k" && orders > 0 ? value : 0;
    const total = totals[orders]! + added;
    if (total === 0) break;
    let matched = matches[orders]! + added;
    if (matched === 0 && smoothing === "floor") matched = value;
    if (matched === 0 && smoothing === "exp") matched = share /= 2;
    precisions[orders] = (100 * matched) / total;
    logSum += Math.log(precisions[orders]!);
  }
  const defined = orders === matches.length || (effectiveOrder && orders > 0);
  const score = defined ? brevityPenalty * Math.exp(logSum / orders) : 0;
  return { score, precisions, brevityPenalty, matches, totals, candidateLength, referenceLength };
}

/** BLEU, equal to sacreBLEU's `sentence_bleu` for an item and its `corpus_bleu` for a corpus. */
export const bleu: TextMetric<BleuOptions, BleuScores> = textMetric({
  name: "bleu",
  rules: {
    tokenizer: wordTokenizerRule,
    lowercase: flag,
    smoothing: oneOf("exp", "floor", "add-k", "none"),
    smoothingValue: numberBetween(0, 1000),
    effectiveOrder: flag,
    maxOrder: wholeNumber(1, 9),
  },
  scorer(options: BleuOptions) {
    const { tokenizer = "13a", lowercase = false, smoothing = "exp", maxOrder = 4 } = options;
    const takesValue = smoothing === "floor" || smoothing === "add-k";
    if (options.smoothingValue !== undefined && !takesValue) {
      const message = `The ${smoothing} smoothing takes no value. Choose floor or add-k, or leave the value out.`;
      throw new SteerbeamError("CONFLICTING_OPTIONS", message);
    }
    const value = options.smoothingValue ?? (smoothing === "floor" ? 0.1 : 1);
    const effective = (level: Level) => options.effectiveOrder ?? level === "item";
    const { splitting, preprocess, warnings } = wordTokenizer(tokenizer, lowercase);
    return textScorer<BleuScores>({
      name: "bleu",
      width: 2 + 2 * maxOrder,
      kernel: { kind: "bleu", splitting, orders: maxOrder, rougeL: false },
      preprocess,
      settings: (level) => ({
        case: lowercase ? "lc" : "mixed",
        eff: effective(level),
        tok: tokenizer,
        smooth: takesValue ? `${smoothing}[${value}]` : smoothing,
        order: maxOrder,
      }),
      scores: (sums) =>
        bleuScores(bleuCounts(sums, maxOrder), { smoothing, value, effectiveOrder: effective(sums.level) }),
      mainScores: ({ score }) => ({ bleu: score }),
      warnings: [
        ...warnings,
        shortCandidates(maxOrder, warnings, (level) => !effective(level) && smoothing !== "add-k"),
      ],
    });
  },
});

import { bleuCounts, shortCandidates } from "./bleu.js";
import { MAX_TABLE_SIDE, productLimit } from "./limits.js";
import { type TextMetric, textMetric } from "./metric.js";
import { flag } from "./options.js";
import type { Sums } from "./scorer.js";
import { textScorer, wordCount } from "./text-scorer.js";
import { type WordTokenizer, wordTokenizer, wordTokenizerRule } from "./tokenizers.js";

export interface CocoOptions {
  /** The reference scripts expect text that is tokenised already. @default "none" */
  readonly tokenizer?: WordTokenizer;
  /** @default false */
  readonly lowercase?: boolean;
}

/** All from 0 to 1. */
export type CocoScores = Readonly<Record<"bleu1" | "bleu2" | "bleu3" | "bleu4" | "rougeL", number>>;

const ORDERS = 4;
const WIDTH = 2 + 2 * ORDERS + 1;

/** coco-caption's only smoothing. */
const ratio = (above: number, below: number) => (above + 1e-15) / (below + 1e-9);

function cocoScores(sums: Sums): CocoScores {
  const { matches, totals, candidateLength, referenceLength } = bleuCounts(sums, ORDERS);
  const brevityPenalty = Math.min(1, Math.exp(1 - 1 / ratio(candidateLength, referenceLength)));
  const bleu = (order: number) => {
    let product = 1;
    for (let index = 0; index < order; index++) product *= ratio(matches[index]!, totals[index]!);
    return brevityPenalty * product ** (1 / order);
  };
  const rougeL = sums.values[sums.at + WIDTH - 1]! / sums.count;
  return { bleu1: bleu(1), bleu2: bleu(2), bleu3: bleu(3), bleu4: bleu(4), rougeL };
}

/**
 * coco-caption's BLEU-1 to BLEU-4 and ROUGE-L, which papers on question generation report, usually after
 * `groupBySource`. They are not comparable with `bleu` and `rouge`.
 */
export const coco: TextMetric<CocoOptions, CocoScores> = textMetric({
  name: "coco",
  rules: { tokenizer: wordTokenizerRule, lowercase: flag },
  scorer({ tokenizer = "none", lowercase = false }: CocoOptions) {
    const { splitting, preprocess, warnings } = wordTokenizer(tokenizer, lowercase);
    return textScorer<CocoScores>({
      name: "coco",
      width: WIDTH,
      kernel: { kind: "bleu", splitting, orders: ORDERS, rougeL: true },
      preprocess,
      settings: () => ({ case: lowercase ? "lc" : "mixed", tok: tokenizer }),
      limit: { sizeOf: wordCount(splitting), check: productLimit("ROUGE-L", MAX_TABLE_SIDE, "words") },
      warnings: [...warnings, shortCandidates(ORDERS, warnings)],
      scores: cocoScores,
      mainScores: (scores) =>
        Object.fromEntries(Object.entries(scores).map(([name, value]) => [`coco.${name}`, value])),
    });
  },
});

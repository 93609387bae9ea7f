import type { TextItem } from "./item.js";
import { productLimit } from "./limits.js";
import { type TextMetric, textMetric } from "./metric.js";
import { flag, oneOf, wholeNumber } from "./options.js";
import { meanPrecisionRecall, type PrecisionRecall, type WarningRule } from "./scorer.js";
import { splitSentences } from "./text/sentences.js";
import { inOrder, textScorer, wordCount } from "./text-scorer.js";
import { spaceUnicodeWords } from "./tokenizers.js";

export interface RougeOptions {
  /** Porter-stems English words of four letters or more. @default false */
  readonly stem?: boolean;
  /** "ascii" is rouge-score's, which keeps only a-z and 0-9. "unicode" keeps every script. @default "ascii" */
  readonly tokenizer?: "ascii" | "unicode";
  /** Whether Lsum ends a sentence where `splitSentences` does, as well as at each line break. @default false */
  readonly splitSentences?: boolean;
  /** Adds `rouge3` and on, up to `rouge9`. @default 2 */
  readonly maxOrder?: number;
}

export type RougeScores = Readonly<
  Record<"rouge1" | "rouge2" | "rougeL" | "rougeLsum", PrecisionRecall> &
    Partial<Record<`rouge${3 | 4 | 5 | 6 | 7 | 8 | 9}`, PrecisionRecall>>
>;

const NGRAM_KEYS = Array.from({ length: 9 }, (_, index) => `rouge${index + 1}`);

const oneSentencePerLine = (text: string) => splitSentences(text).join("\n");

const MAX_WORDS = 100_000;
/** Lsum makes a pass over the other text for each line, however short the line is. */
const WORDS_PER_LINE = 10;
const checkLengths = productLimit("ROUGE", MAX_WORDS, `words, counting at least ${WORDS_PER_LINE} a line`);

function warningsFor(maxOrder: number): WarningRule<TextItem>[] {
  const [highestF1, subsequenceF1, dropped] = [3 * maxOrder - 1, 3 * maxOrder + 2, 3 * maxOrder + 6];
  return [
    {
      code: "LETTERS_DROPPED",
      text: "letters outside a-z, which ROUGE's ascii tokenizer dropped. The unicode tokenizer keeps them.",
      applies: (_, values, at) => values[at + dropped] === 1,
    },
    {
      code: "TEXT_TOO_SHORT",
      text: `an exact match under ${maxOrder} tokens, for which ROUGE-${maxOrder} is 0. Use ROUGE-1 or ROUGE-L for short texts.`,
      applies: (_, values, at) =>
        values[at + subsequenceF1] === 1 && values[at + highestF1] === 0 && values[at + dropped] === 0,
    },
  ];
}

/** ROUGE-N, L and Lsum, from 0 to 1, equal to Google's rouge-score. A corpus's scores are the means of its items'. */
export const rouge: TextMetric<RougeOptions, RougeScores> = textMetric({
  name: "rouge",
  rules: { stem: flag, tokenizer: oneOf("ascii", "unicode"), splitSentences: flag, maxOrder: wholeNumber(2, 9) },
  scorer({ stem = false, tokenizer = "ascii", splitSentences: split = false, maxOrder = 2 }: RougeOptions) {
    const unicode = tokenizer === "unicode";
    const splitting = unicode ? "rouge-unicode" : "rouge";
    const sizeOf = (text: string) => Math.max(wordCount(splitting)(text), WORDS_PER_LINE * text.split("\n").length);
    return textScorer<RougeScores>({
      name: "rouge",
      width: 3 * (maxOrder + 2) + 1,
      kernel: { kind: "rouge", splitting, stem, orders: maxOrder, subsequences: true },
      limit: { sizeOf, check: checkLengths },
      preprocess: inOrder(split && oneSentencePerLine, unicode && spaceUnicodeWords),
      settings: () => ({ tok: tokenizer, stem, split: split ? "sentences" : "lines" }),
      scores(sums) {
        const scores: Record<string, PrecisionRecall> = {
          rouge1: meanPrecisionRecall(sums, 0),
          rouge2: meanPrecisionRecall(sums, 3),
        };
        for (let index = 2; index < maxOrder; index++)
          scores[NGRAM_KEYS[index]!] = meanPrecisionRecall(sums, 3 * index);
        scores.rougeL = meanPrecisionRecall(sums, 3 * maxOrder);
        scores.rougeLsum = meanPrecisionRecall(sums, 3 * maxOrder + 3);
        return scores as RougeScores;
      },
      mainScores: (scores) => Object.fromEntries(Object.entries(scores).map(([name, { f1 }]) => [name, f1])),
      warnings: warningsFor(maxOrder),
    });
  },
});

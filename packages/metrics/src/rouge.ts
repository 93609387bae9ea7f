import { type TextMetric, textMetric } from "./metric.js";
import { flag, oneOf, wholeNumber } from "./options.js";
import { itemsHave, meanPrecisionRecall, type PrecisionRecall } from "./scorer.js";
import { splitSentences } from "./text/sentences.js";
import { inOrder, textScorer } from "./text-scorer.js";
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

/** ROUGE-N, L and Lsum, from 0 to 1, equal to Google's rouge-score. A corpus's scores are the means of its items'. */
export const rouge: TextMetric<RougeOptions, RougeScores> = textMetric({
  name: "rouge",
  rules: { stem: flag, tokenizer: oneOf("ascii", "unicode"), splitSentences: flag, maxOrder: wholeNumber(2, 9) },
  scorer({ stem = false, tokenizer = "ascii", splitSentences: split = false, maxOrder = 2 }: RougeOptions) {
    const unicode = tokenizer === "unicode";
    const width = 3 * (maxOrder + 2) + 1;
    return textScorer<RougeScores>({
      name: "rouge",
      width,
      kernel: {
        kind: "rouge",
        splitting: unicode ? "rouge-unicode" : "rouge",
        stem,
        orders: maxOrder,
        subsequences: true,
      },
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
      warning(sums) {
        const affected = sums.values[sums.at + width - 1]!;
        if (affected === 0) return undefined;
        const message = `${itemsHave(affected, sums)} letters outside a-z, which ROUGE's ascii tokenizer dropped. The unicode tokenizer keeps them.`;
        return { code: "LETTERS_DROPPED", message };
      },
    });
  },
});

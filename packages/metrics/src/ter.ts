import { sumLimit } from "./limits.js";
import { type TextMetric, textMetric } from "./metric.js";
import { flag } from "./options.js";
import type { Sums } from "./scorer.js";
import { inOrder, type Preprocess, textScorer, wordCount } from "./text-scorer.js";
import { lowerCase, plainSpaces, strip } from "./tokenizers.js";
import { unsuitedTokenizer } from "./warnings.js";

/** sacreBLEU's options, under its names. */
export interface TerOptions {
  /** @default false */
  readonly caseSensitive?: boolean;
  /** Splits punctuation and "'s" from words, and reads XML's escapes. @default false */
  readonly normalized?: boolean;
  /** Removes the marks `.,?:;!"()`. @default false */
  readonly noPunct?: boolean;
  /** Extends `normalized` to Chinese characters and CJK punctuation, and `noPunct` to the latter. @default false */
  readonly asianSupport?: boolean;
}

export interface TerScores {
  /** Edits for every 100 words of reference. Lower is better, and it can pass 100. */
  readonly score: number;
  /** Insertions, deletions, substitutions and shifts, to the reference that needs the fewest. */
  readonly totalEdits: number;
  /** The mean length of an item's references in words, summed over a corpus. */
  readonly referenceLength: number;
}

const MAX_WORDS = 50_000;

const CJK_PUNCTUATION = "、。〈-】〔-〟・！＂（），．：；？｡-･";
/** Kana are missing, as sacreBLEU's rules for them never match. */
const CJK = new RegExp(
  String.raw`[\u2e80-\u2eff\u31c0-\u31ef\u3200-\u4dbf\u4e00-\u9fff\uf900-\ufaff\ufe30-\ufe4f${CJK_PUNCTUATION}]`,
  "g",
);

/** The order matters, since each step sees the spaces that the earlier ones added. */
const normalize: Preprocess = (text) =>
  ` ${strip(text, "end").replaceAll("\n-", "").replaceAll("\n", " ")} `
    .replaceAll("&quot;", '"')
    .replaceAll("&amp;", "&")
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replace(/[!-&(-+/:-@[-`{-~]/g, " $& ")
    .replaceAll("'s ", " 's ")
    .replace(/(\D)([.,])/g, "$1 $2 ")
    .replace(/([.,])(\D)/g, " $1 $2")
    .replace(/(\d)-/g, "$1 - ");

function tercomTokenizer({ caseSensitive, normalized, noPunct, asianSupport }: TerOptions): Preprocess | undefined {
  const punctuation = new RegExp(`[.,?:;!"()${asianSupport ? CJK_PUNCTUATION : ""}]`, "g");
  return inOrder(
    !caseSensitive && lowerCase,
    normalized && normalize,
    normalized && asianSupport && ((text) => text.replace(CJK, " $& ")),
    noPunct && ((text) => text.replace(punctuation, "")),
  );
}

function terScores({ values, at }: Sums): TerScores {
  const [totalEdits, referenceLength] = [values[at]!, values[at + 1]!];
  const rate = referenceLength > 0 ? totalEdits / referenceLength : Math.min(totalEdits, 1);
  return { score: 100 * rate, totalEdits, referenceLength };
}

/** Translation edit rate, equal to sacreBLEU's. */
export const ter: TextMetric<TerOptions, TerScores> = textMetric({
  name: "ter",
  rules: { caseSensitive: flag, normalized: flag, noPunct: flag, asianSupport: flag },
  scorer(options: TerOptions) {
    const { caseSensitive = false, normalized = false, noPunct = false, asianSupport = false } = options;
    const preprocess = tercomTokenizer(options);
    const unsuited =
      normalized && asianSupport
        ? unsuitedTokenizer("TER", "Segment the text first.", ["southEastAsian"])
        : unsuitedTokenizer(
            "TER",
            "Set `normalized` and `asianSupport` for Chinese and Japanese, or segment the text.",
          );
    return textScorer<TerScores>({
      name: "ter",
      width: 2,
      kernel: { kind: "ter" },
      // A word costs far more here than in the other metrics.
      batchSize: 2 ** 14,
      preprocess,
      // sacreBLEU tokenises references twice. A second normalisation can split more, as in "Ann's."
      preprocessReference: inOrder(normalized && plainSpaces, normalized && preprocess),
      limit: { sizeOf: wordCount("whitespace"), check: sumLimit("TER", MAX_WORDS) },
      settings: () => ({
        case: caseSensitive ? "mixed" : "lc",
        tok: "tercom",
        norm: normalized,
        punct: !noPunct,
        asian: asianSupport,
      }),
      scores: terScores,
      mainScores: ({ score }) => ({ ter: score }),
      warnings: [unsuited],
    });
  },
});

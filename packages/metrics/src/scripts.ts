// Recognises text in the scripts that put no spaces between words.

const HAN = String.raw`\p{Script=Han}`;
const KANA = String.raw`\p{Script=Hiragana}\p{Script=Katakana}`;
const SOUTH_EAST_ASIAN = String.raw`\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}\p{Script=Myanmar}`;

/** The inside of a character class. */
export const UNSPACED = HAN + KANA + SOUTH_EAST_ASIAN;

export type UnspacedScript = "chinese" | "japanese" | "southEastAsian";

/** The blocks of those scripts, and some others: a quick test that most texts fail. */
const MAY_BE_UNSPACED = /[\u0e00-\u17ff\u3040-\u9fff]/;
const UNSPACED_RUN = new RegExp(`[${UNSPACED}ー]+`, "gu");
const OTHER_WORD = new RegExp(String.raw`[\p{L}--[${UNSPACED}ー]]+`, "gv");
const HAS_KANA = new RegExp(`[${KANA}]`, "u");
const HAS_SOUTH_EAST_ASIAN = new RegExp(`[${SOUTH_EAST_ASIAN}]`, "u");

/** How much of a text is read, in UTF-16 units. */
const SAMPLE_LENGTH = 200;
/** In text that a segmenter has split into words, the mean run of letters is shorter than this. */
const LONG_RUN = { chinese: 3, japanese: 3, southEastAsian: 8 };

/** Whether a text is mostly in one of `scripts`, and has not been split into words. */
export function isUnsegmented(text: string, scripts: readonly UnspacedScript[]): boolean {
  const sample = text.slice(0, SAMPLE_LENGTH);
  if (!MAY_BE_UNSPACED.test(sample)) return false;
  const script = HAS_SOUTH_EAST_ASIAN.test(sample) ? "southEastAsian" : HAS_KANA.test(sample) ? "japanese" : "chinese";
  const runs = scripts.includes(script) && sample.match(UNSPACED_RUN);
  if (!runs) return false;
  const letters = runs.join("").length;
  return letters >= LONG_RUN[script] * runs.length && letters >= 2 * (sample.match(OTHER_WORD)?.length ?? 0);
}

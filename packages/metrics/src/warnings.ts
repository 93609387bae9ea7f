// The warnings that several metrics share. One cause has one wording, so that a caller can merge them.
import type { TextItem } from "./item.js";
import type { WarningRule } from "./scorer.js";
import { isUnsegmented, type UnspacedScript } from "./scripts.js";

/** A printable first character settles most texts. */
const isBlank = (text: string) => !(text.charCodeAt(0) > 0x20 && text.charCodeAt(0) < 0xa0) && text.trim() === "";

export const EMPTY_CANDIDATE: WarningRule<{ readonly candidate: string }> = {
  code: "EMPTY_CANDIDATE",
  text: "an empty candidate. Empty candidates count toward the scores.",
  applies: ({ candidate }) => isBlank(candidate),
};

export const EMPTY_REFERENCE: WarningRule<TextItem> = {
  code: "EMPTY_REFERENCE",
  text: "an empty reference. Empty references count toward the scores, so remove any that stand for missing data.",
  applies: ({ references }) => references.some(isBlank),
};

/** For a tokenizer that cannot find words in `scripts`. The first reference shows the language of the task. */
export function unsuitedTokenizer(
  tokenizer: string,
  advice: string,
  scripts: readonly UnspacedScript[] = ["chinese", "japanese", "southEastAsian"],
): WarningRule<TextItem> {
  return {
    code: "UNSUITED_TOKENIZER",
    text: `text in a script without spaces, in which ${tokenizer} finds no words. ${advice}`,
    applies: ({ references }) => isUnsegmented(references[0]!, scripts),
  };
}

/** For a metric that has no choice of tokenizer. */
export const SPLIT_AT_SPACES = unsuitedTokenizer("splitting at spaces", "Segment the text first, or use plain chrF.");

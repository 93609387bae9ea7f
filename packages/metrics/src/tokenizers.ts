// The parts of tokenising that need Unicode's tables. Each leaves spaces between tokens, for the addon to split at.
import type { Splitting } from "@steerbeam/core-native";
import { oneOf } from "./options.js";
import { inOrder, type Preprocess } from "./text-scorer.js";

/** sacreBLEU's tokenisers, by its names. "none" splits at white space. */
export type WordTokenizer = "13a" | "intl" | "char" | "none";

const SPLITTINGS = { "13a": "13a", intl: "whitespace", char: "characters", none: "whitespace" } as const;

export const wordTokenizerRule = oneOf(...Object.keys(SPLITTINGS));

export const lowerCase: Preprocess = (text) => text.toLowerCase();

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python takes the four separator controls for white space
const PYTHON_SPACE = /[\p{White_Space}\x1c-\x1f]/u;

/** Python's `str.strip`, whose white space is not JavaScript's. */
export function strip(text: string, sides: "both" | "end" = "both"): string {
  let [start, end] = [0, text.length];
  while (end > 0 && PYTHON_SPACE.test(text[end - 1]!)) end--;
  while (sides === "both" && start < end && PYTHON_SPACE.test(text[start]!)) start++;
  return text.slice(start, end);
}

/** mteval-v14's: punctuation stands alone except between digits, and symbols always do. */
const spaceInternational: Preprocess = (text) =>
  strip(text, "end")
    .replace(/(\P{N})(\p{P})/gu, "$1 $2 ")
    .replace(/(\p{P})(\P{N})/gu, " $1 $2")
    .replace(/\p{S}/gu, " $& ");

export function wordTokenizer(
  name: WordTokenizer,
  lowercase: boolean,
): { splitting: Splitting; preprocess?: Preprocess } {
  return {
    splitting: SPLITTINGS[name],
    preprocess: inOrder(lowercase && lowerCase, name === "intl" && spaceInternational),
  };
}

/** Scripts that put no spaces between words. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => String.raw`\p{Script=${script}}`)
  .join("");
const LETTER = String.raw`[\p{L}\p{N}]`;
const SPACED_LETTER = `[${LETTER}--[${UNSPACED}]]`;
const UNICODE_TOKEN = new RegExp(String.raw`${SPACED_LETTER}[${SPACED_LETTER}\p{M}]*|${LETTER}\p{M}*|\n`, "gv");

/** Runs of letters and digits in any script, with their marks; single letters where a script has no spaces. */
export const spaceUnicodeWords: Preprocess = (text) =>
  text.normalize("NFKC").toLowerCase().match(UNICODE_TOKEN)?.join(" ") ?? "";

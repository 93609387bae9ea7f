// The parts of tokenising that need Unicode's tables. Each leaves spaces between tokens, for the addon to split at.
import type { Splitting } from "@steerbeam/core-native";
import type { TextItem } from "./item.js";
import { oneOf } from "./options.js";
import type { WarningRule } from "./scorer.js";
import { UNSPACED } from "./scripts.js";
import { inOrder, type Preprocess } from "./text-scorer.js";
import { unsuitedTokenizer } from "./warnings.js";

/** sacreBLEU's tokenisers, by its names. "none" splits at white space. */
export type WordTokenizer = "13a" | "intl" | "zh" | "char" | "none";

const SPLITTINGS = { "13a": "13a", intl: "whitespace", zh: "zh", char: "characters", none: "whitespace" } as const;

export const wordTokenizerRule = oneOf(...Object.keys(SPLITTINGS));

export const lowerCase: Preprocess = (text) => text.toLowerCase();

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python takes the four separator controls for white space
const PYTHON_SPACE = /[\p{White_Space}\x1c-\x1f]/u;

const PYTHON_SPACES = new RegExp(PYTHON_SPACE, "gu");

export const plainSpaces: Preprocess = (text) => text.replace(PYTHON_SPACES, " ");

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

function warningsFor(name: WordTokenizer): WarningRule<TextItem>[] {
  const tokenizer = `the tokenizer "${name}"`;
  if (name === "char") return [];
  if (name === "zh") return [unsuitedTokenizer(tokenizer, "Set `tokenizer` to char.", ["japanese", "southEastAsian"])];
  return [unsuitedTokenizer(tokenizer, "Set `tokenizer` to zh for Chinese, or to char for Japanese, Thai and others.")];
}

export function wordTokenizer(name: WordTokenizer, lowercase: boolean) {
  const splitting: Splitting = SPLITTINGS[name];
  const preprocess = inOrder(lowercase && lowerCase, name === "intl" && spaceInternational);
  return { splitting, preprocess, warnings: warningsFor(name) };
}

const LETTER = String.raw`[\p{L}\p{N}]`;
const SPACED_LETTER = `[${LETTER}--[${UNSPACED}]]`;
const UNICODE_TOKEN = new RegExp(String.raw`${SPACED_LETTER}[${SPACED_LETTER}\p{M}]*|${LETTER}\p{M}*|\n`, "gv");

/** Runs of letters and digits in any script, with their marks; single letters where a script has no spaces. */
export const spaceUnicodeWords: Preprocess = (text) =>
  text.normalize("NFKC").toLowerCase().match(UNICODE_TOKEN)?.join(" ") ?? "";

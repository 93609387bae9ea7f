// Dates and numbers in English, which most name taggers leave out.
import type { Word } from "./words.js";

const MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)";
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
const YEAR = String.raw`(?:1\d|20)\d\d`;
const ORDINAL = String.raw`(?:\d+(?:st|nd|rd|th)|first|second|third|(?:four|fif|six|seven|eigh|nin|ten)th|[a-z]{3,5}teenth|twentieth)`;
const DIGITS = String.raw`\p{Sc}?\d+(?:[.,:]\d+)*(?:%|bn|[mk])?`;
const DIGIT_WORD = "(?:two|three|four|five|six|seven|eight|nine)";
const TENS = `(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-(?:one|${DIGIT_WORD}))?`;
const NUMBER_WORD = `(?:${TENS}|(?:thir|four|fif|six|seven|eigh|nine)teen|ten|eleven|twelve|${DIGIT_WORD})`;
const SCALE = "(?: (?:hundred|thousand|million|billion|trillion))";

const DATE = [
  `${MONTH} ${DAY}(?:,? ${YEAR})?`,
  `(?:${DAY} )?${MONTH},? ${YEAR}`,
  `${DAY} ${MONTH}`,
  `(?!May)${MONTH}`,
  "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day",
  `${ORDINAL}[ -]century`,
  `${YEAR}s?`,
].join("|");

/** "One" alone is as often a pronoun, so it counts only before a scale. */
const NUMBER = `(?:(?:${DIGITS}|${NUMBER_WORD})${SCALE}*|one${SCALE}+)(?: per ?cent)?|${ORDINAL}`;

const QUANTITY = new RegExp(
  String.raw`(?<![\p{L}\p{N}]|\d[.,:])(?:(?<date>${DATE})|${NUMBER})(?![\p{L}\p{N}%]|[.,:]\d)`,
  "gu",
);

export function findQuantities(text: string): (Word & { readonly kind: "DATE" | "NUMBER" })[] {
  return Array.from(text.matchAll(QUANTITY), ({ 0: found, index, groups }) => ({
    text: found,
    start: index,
    end: index + found.length,
    kind: groups?.date ? "DATE" : "NUMBER",
  }));
}

// What "x-from-source" may take from a source.
import { isWordCharacter, SteerbeamError } from "@steerbeam/core-native";
import { LEADING_POINT, OPENS_NUMBER, plainNumber } from "@steerbeam/metrics/text";
import { type Language, only } from "./language.js";
import { GRAMMAR_LIMITS } from "./limits.js";

const SPACE = /\s/;
const DIGIT = /\p{N}/u;
const DIGITS = /\d+(?:[.,]\d+|['’\u00a0\u2009\u202f]\d{3}(?!\d))*(?:[eE][+-]?\d+)?/;
const NUMBER = new RegExp(`(?:${LEADING_POINT.source})?${DIGITS.source}`, "gu");
const SPACED_NUMBER = /(?<![\d.,])\d{1,3}(?: \d{3}){1,6}(?:\.\d+)?(?![.,]?\d)/g;
const SIGN = /[-–−]\p{Sc}?$/u;

function checkLength(source: string): void {
  if (source.length <= GRAMMAR_LIMITS.source) return;
  throw new SteerbeamError(
    "SOURCE_TOO_LONG",
    `"x-from-source" takes spans from a source of up to ${GRAMMAR_LIMITS.source} characters, and this has ${source.length}. Split it.`,
  );
}

/** The stretches of a source that neither begin nor end with a space, or within a word or a number. */
export function spansOf(source: string): Language {
  checkLength(source);
  const characters = [...source];
  const isDigit = (at: number) => DIGIT.test(characters[at] ?? "");
  const inNumber = (mark: string, at: number) =>
    isDigit(at + 1) && (isDigit(at - 1) ? /[.,]/.test(mark) : OPENS_NUMBER.test((characters[at - 1] ?? "") + mark));
  const inWord = characters.map((character, at) => isWordCharacter(character) || inNumber(character, at));
  const isEdge = (at: number) => !(inWord[at - 1] && inWord[at]);
  // State `at + 1` follows the character `at`.
  const reads = characters.map((character, at) => ({ set: only(character.codePointAt(0)!), to: at + 1 }));
  return [
    { final: false, moves: reads.filter((_, at) => isEdge(at) && !SPACE.test(characters[at]!)) },
    ...characters.map((character, at) => ({
      final: isEdge(at + 1) && !SPACE.test(character),
      moves: reads.slice(at + 1, at + 2),
    })),
  ];
}

/**
 * The numbers that end no word, as JSON spells them. A unit may follow, as in `500mg`. One that JSON cannot spell, such as
 * `12,5`, is left as it is.
 */
export function numbersOf(source: string): string[] {
  checkLength(source);
  const followsWord = (at: number) => isWordCharacter([...source.slice(Math.max(0, at - 2), at)].at(-1));
  // A plain space may divide thousands, or two numbers.
  const found = [...source.matchAll(NUMBER), ...source.matchAll(SPACED_NUMBER)];
  return found.flatMap(({ 0: written, index }) => {
    if (followsWord(index)) return [];
    const size = plainNumber(written.replace(/[\s'’]/g, "")).replace(/^0+(?=\d)/, "");
    const sizes = [size, size.replace(/\.00?$/, "")];
    const [sign = ""] = SIGN.exec(source.slice(Math.max(0, index - 2), index)) ?? [];
    if (sign === "" || followsWord(index - sign.length)) return sizes;
    // A hyphen or an en dash may be only a dash.
    return [...sizes.map((each) => `-${each}`), ...(sign.startsWith("−") ? [] : sizes)];
  });
}

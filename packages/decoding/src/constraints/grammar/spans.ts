// What "x-from-source" may take from a source.
import { isWordCharacter, SteerbeamError } from "@steerbeam/core-native";
import { LEADING_POINT, plainNumber } from "@steerbeam/metrics/text";
import { type Language, only } from "./language.js";
import { GRAMMAR_LIMITS } from "./limits.js";

const SPACE = /\s/;
const DIGIT = /\p{N}/u;
const NUMBER = new RegExp(`(?:${LEADING_POINT.source})?\\d+(?:[.,]\\d+)*(?:[eE][+-]?\\d+)?`, "gu");
const OPENS_NUMBER = new RegExp(`${LEADING_POINT.source}$`, "u");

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

/** The numbers that are no part of a word, as JSON spells them. One that JSON cannot, such as `12,5`, is left as it is. */
export function numbersOf(source: string): string[] {
  checkLength(source);
  const followsWord = (at: number) => isWordCharacter([...source.slice(Math.max(0, at - 2), at)].at(-1));
  return [...source.matchAll(NUMBER)].flatMap(({ 0: written, index }) => {
    const [next] = source.slice(index + written.length, index + written.length + 2);
    if (followsWord(index) || isWordCharacter(next)) return [];
    const size = plainNumber(written).replace(/^0+(?=\d)/, "");
    const sign = followsWord(index - 1) ? "" : source[index - 1];
    // A hyphen or an en dash may be a sign, or only a dash.
    return sign === "−" ? [`-${size}`] : sign === "-" || sign === "–" ? [size, `-${size}`] : [size];
  });
}

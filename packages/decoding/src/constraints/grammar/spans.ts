import { isWordCharacter, SteerbeamError } from "@steerbeam/core-native";
import { type Language, only } from "./language.js";
import { GRAMMAR_LIMITS } from "./limits.js";

const SPACE = /\s/;
const DIGIT = /\p{N}/u;

/** The stretches of a source that neither begin nor end with a space, or within a word or a number. */
export function spansOf(source: string): Language {
  if (source.length > GRAMMAR_LIMITS.source) {
    throw new SteerbeamError(
      "SOURCE_TOO_LONG",
      `"x-from-source" takes spans from a source of up to ${GRAMMAR_LIMITS.source} characters, and this has ${source.length}. Split it.`,
    );
  }
  const characters = [...source];
  const isDigit = (at: number) => DIGIT.test(characters[at] ?? "");
  const inWord = characters.map(
    (character, at) => isWordCharacter(character) || (/[.,]/.test(character) && isDigit(at - 1) && isDigit(at + 1)),
  );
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

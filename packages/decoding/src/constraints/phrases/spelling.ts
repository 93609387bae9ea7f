// How to write a phrase in tokens, from any point in it.
import { isWordCharacter, wordBoundaries } from "@steerbeam/core-native";
import type { Tokenizer } from "../../checkpoint/types.js";
import { toByteString, type Vocabulary } from "../vocabulary.js";

/** The next token to write, and how many it takes to finish the phrase, that one included. */
export interface Way {
  readonly token: number;
  readonly tokens: number;
}

export interface Spelling {
  readonly text: string;
  /** The way to begin after a word: with a space, unless the script has none. */
  readonly opening: Way;
  /** `[bytes]`: the way to go on once that many bytes are written. 0 begins the phrase with no space. */
  readonly ways: readonly (Way | undefined)[];
  /** `[bytes]`: whether going on from there adds to the word before. */
  readonly joins: readonly boolean[];
}

/** The fewest tokens from each byte on. The model may have got there by any tokens, not only the usual ones. */
function shortestWays(bytes: string, vocabulary: Vocabulary): (Way | undefined)[] {
  const ways = new Array<Way | undefined>(bytes.length).fill(undefined);
  for (let at = bytes.length - 1; at >= 0; at--) {
    for (const { token, length } of vocabulary.prefixesOf(bytes.slice(at))) {
      const tokens = 1 + (at + length === bytes.length ? 0 : (ways[at + length]?.tokens ?? Infinity));
      if (tokens < (ways[at]?.tokens ?? Infinity)) ways[at] = { token, tokens };
    }
  }
  return ways;
}

/**
 * The spelling of exactly this text, or `undefined` if the vocabulary has none. It follows the tokenizer's own tokens
 * where it can, as the model finds those likeliest.
 */
export async function spell(
  text: string,
  tokenizer: Pick<Tokenizer, "encodeTarget">,
  vocabulary: Vocabulary,
): Promise<Spelling | undefined> {
  // Position 0 of `spaced` is the space before the phrase.
  const spaced = toByteString(` ${text}`);
  const next = shortestWays(spaced, vocabulary).map((way) => way?.token);
  for (const [from, form] of [text, ` ${text}`].entries()) {
    const usual = [...(await tokenizer.encodeTarget(form))];
    // The tokenizer may have normalised the text, or had no token for part of it.
    if (vocabulary.spell(usual) !== form) continue;
    let at = 1 - from;
    for (const token of usual) {
      next[at] = token;
      at += vocabulary.byteString(token).length;
    }
  }

  // Count along the tokens chosen, so that each one brings the end exactly one nearer.
  const ways = new Array<Way | undefined>(spaced.length).fill(undefined);
  for (let at = spaced.length - 1; at >= 0; at--) {
    const token = next[at];
    if (token === undefined) continue;
    ways[at] = { token, tokens: 1 + (ways[at + vocabulary.byteString(token).length]?.tokens ?? 0) };
  }
  const opening = wordBoundaries(text).start ? ways[0] : ways[1];
  const joins = [...text].flatMap((character) =>
    new Array<boolean>(Buffer.byteLength(character)).fill(isWordCharacter(character)),
  );
  return opening && { text, opening, ways: ways.slice(1), joins };
}

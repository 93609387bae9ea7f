// The phrases of a source that a trained extractor ranks: its runs of a few words.
import { breaksLine, isPunctuation, type Span, splitWords, type Word, wordKey } from "./words.js";

/** Punctuation counts, so "John F. Kennedy" has four. */
export const LONGEST_PHRASE = 6;

/** The only punctuation that a phrase may hold. */
const JOINER = /^(?:[-–,.&/'’]|['’]s)$/;

export interface Occurrence extends Span {
  /** An index into `keys`. */
  readonly phrase: number;
}

export interface Candidates {
  readonly text: string;
  readonly words: readonly Word[];
  /** Of the distinct phrases, as `keyOf` gives them. */
  readonly keys: readonly string[];
  readonly occurrences: readonly Occurrence[];
}

export function candidatesOf(text: string): Candidates {
  const words = splitWords(text);
  const [wordKeys, punctuation] = [words.map(wordKey), words.map(isPunctuation)];
  const phrases = new Map<string, number>();
  const occurrences: Occurrence[] = [];
  for (let first = 0; first < words.length; first++) {
    if (punctuation[first]) continue;
    for (let last = first; last < Math.min(first + LONGEST_PHRASE, words.length); last++) {
      if (last > first && breaksLine(text, words[last - 1]!, words[last]!)) break;
      if (punctuation[last] && !JOINER.test(words[last]!.text)) break;
      if (punctuation[last]) continue;
      const key = wordKeys.slice(first, last + 1).join(" ");
      if (!phrases.has(key)) phrases.set(key, phrases.size);
      occurrences.push({ first, last, phrase: phrases.get(key)! });
    }
  }
  return { text, words, keys: [...phrases.keys()], occurrences };
}

// A source's sentences, and those of them that best cover a claim. The cost of a claim barely grows with the source.
import { foldCase, foldTypography } from "@steerbeam/core-native";
import { splitSentences } from "./sentences.js";

/** `text.slice(start, end)`. */
export interface TextSpan {
  readonly start: number;
  readonly end: number;
}

export interface Passage extends TextSpan {
  readonly text: string;
}

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
export const WORD = new RegExp(`[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu");
/** A longer sentence is cut, at a space if it has one, so that a few always fit a checker. */
const LONGEST = /\S.{0,499}(?=\s|$)|\S.{0,499}/gsu;
/** Words are compared by this many letters, which passes over most endings in most languages. */
const STEM = 5;

/** Normalising takes the square of a run of marks, and no language has a long one. */
const folded = (text: string): string => foldCase(text.replace(/(?<=\p{M}{30})\p{M}+/gu, "").normalize());
/** Equal for texts that differ only in case, the shape of quotes, and spaces beside punctuation. */
const spellingOf = (text: string): string =>
  foldTypography(folded(text)).replace(/ (?![\p{L}\p{N}])|(?<![\p{L}\p{N}]) /gu, "");

export const wordsOf = (text: string): string[] => folded(text).match(WORD) ?? [];
export const stemOf = (word: string): string =>
  /\d/.test(word) ? word : word.replace(/(?<=...)s$/, "").slice(0, STEM);
export const gramsOf = (words: readonly string[], size: number): string[] =>
  words.slice(size - 1).map((_, at) => words.slice(at, at + size).join(" "));

export function sentencesIn(text: string): Passage[] {
  let end = 0;
  return splitSentences(text).map((sentence) => {
    const start = text.indexOf(sentence, end);
    end = start + sentence.length;
    return { text: sentence, start, end };
  });
}

function termsOf(text: string): Set<string> {
  const stems = wordsOf(text).map(stemOf);
  return new Set([...stems, ...gramsOf(stems, 2)]);
}

export class SourceIndex {
  readonly passages: readonly Passage[];
  /** For each stem and each pair of them, the passages that hold it. */
  readonly #holders = new Map<string, number[]>();
  readonly #whole = new Map<string, Passage>();

  constructor(source: string) {
    // One line break may be only a wrap, and half a sentence can say the opposite of the whole.
    const blocks = [...source.matchAll(/(?:[^\n]|\n(?![^\S\n]*(?:\n|[-*•#] |\d+[.)] )))+/gu)];
    this.passages = blocks.flatMap(({ 0: block, index }) =>
      sentencesIn(block).flatMap((sentence) =>
        Array.from(sentence.text.matchAll(LONGEST), ({ 0: text, index: within }) => {
          const start = index + sentence.start + within;
          const passage = { text, start, end: start + text.length };
          if (text === sentence.text) this.#whole.set(spellingOf(text), passage);
          return passage;
        }),
      ),
    );
    for (const [at, { text }] of this.passages.entries()) {
      for (const term of termsOf(text)) (this.#holders.get(term) ?? this.#holders.set(term, []).get(term)!).push(at);
    }
  }

  /** The whole sentence of the source that this is a copy of. */
  originalOf(sentence: string): Passage | undefined {
    return this.#whole.get(spellingOf(sentence));
  }

  /** Whether any passage has this stem, or pair of stems. */
  has(term: string): boolean {
    return this.#holders.has(term);
  }

  /** The passages that share anything with a claim, the closest first. */
  nearest(claim: string): Passage[] {
    return this.#ranked(termsOf(claim)).map((at) => this.passages[at]!);
  }

  /** Up to `most` passages, each adding as much as it can to what those before it cover of a claim. */
  cover(claim: string, most: number): Passage[] {
    const left = termsOf(claim);
    const chosen: Passage[] = [];
    for (let [best] = this.#ranked(left); best !== undefined && chosen.length < most; [best] = this.#ranked(left)) {
      chosen.push(this.passages[best]!);
      for (const term of termsOf(chosen.at(-1)!.text)) left.delete(term);
    }
    return chosen;
  }

  /** A term counts for more, the fewer passages have it. */
  #ranked(terms: Iterable<string>): number[] {
    const gains = new Map<number, number>();
    for (const term of terms) {
      const holders = this.#holders.get(term) ?? [];
      const weight = Math.log(1 + this.passages.length / holders.length);
      for (const at of holders) gains.set(at, (gains.get(at) ?? 0) + weight);
    }
    return [...gains].sort(([a, first], [b, second]) => second - first || a - b).map(([at]) => at);
  }
}

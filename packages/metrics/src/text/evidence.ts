// A source's sentences, and those of them that best cover a claim. The cost of a claim barely grows with the source.
import { foldCase } from "@steerbeam/core-native";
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

export const wordsOf = (text: string): string[] => foldCase(text.normalize()).match(WORD) ?? [];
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

  constructor(source: string) {
    // A heading or a list's item has no full stop, but a line that is only wrapped goes on in lower case.
    const blocks = [...source.matchAll(/(?:[^\n]|\n(?=[ \t]*\p{Ll}))+/gu)];
    this.passages = blocks.flatMap(({ 0: block, index }) =>
      sentencesIn(block).flatMap((sentence) =>
        Array.from(sentence.text.matchAll(LONGEST), ({ 0: text, index: within }) => {
          const start = index + sentence.start + within;
          return { text, start, end: start + text.length };
        }),
      ),
    );
    for (const [at, { text }] of this.passages.entries()) {
      for (const term of termsOf(text)) (this.#holders.get(term) ?? this.#holders.set(term, []).get(term)!).push(at);
    }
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

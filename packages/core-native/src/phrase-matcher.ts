import { addon } from "./addon.js";
import { caseFolds, foldCase } from "./case.js";
import { typographyFolds } from "./typography.js";
import { wordBoundaries, wordRanges } from "./words.js";

interface NativeMatcher {
  advance(state: number, bytes: Uint8Array, start: number, end: number): number;
  confirmed(state: number): Int32Array;
  describe(state: number): Int32Array;
}

const native = addon as {
  PhraseMatcher: new (
    bytes: Uint8Array,
    fields: Int32Array,
    groups: Int32Array,
    words: Int32Array,
    folds: Int32Array,
  ) => NativeMatcher;
};

/** A text, and which of its ends may not touch a word character. */
export interface Pattern {
  readonly text: string;
  readonly start: boolean;
  readonly end: boolean;
  /** With `start`: this many word characters or more may come before it even so, as in a compound. At most 255. */
  readonly lead?: number;
}

export const wholeWords = (text: string): Pattern => ({ text, ...wordBoundaries(text) });

const patternOf = (given: string | Pattern): Pattern => (typeof given === "string" ? wholeWords(given) : given);

export interface PhraseGroup {
  /** Any of these counts as an occurrence. A string is matched as whole words. None may begin or end with white space. */
  readonly patterns: readonly (string | Pattern)[];
  /** Occurrences to count, with no two overlapping. */
  readonly need: number;
  /** Whether it counts only after the ordered groups before it, and clear of them. */
  readonly ordered?: boolean;
}

export interface GroupProgress {
  /** Whether the text ends with one more occurrence, which stands unless a word character comes next. */
  provisional: boolean;
  /**
   * For each pattern, how many of its bytes, as given, the longest unfinished match covers. Text that follows the pattern
   * exactly adds one for each byte. A space or quote of another kind covers the pattern's own, however long that is.
   */
  readonly matched: number[];
}

/**
 * Matches phrases as whole words in UTF-8 text that arrives in pieces. It ignores what `foldTypography` does. A state is a
 * small whole number.
 */
export class PhraseMatcher {
  /** The state before any text. */
  static readonly atBoundary = 0;
  /** The same, where the text continues a word. */
  static readonly afterWord = 1;

  readonly #groups: readonly PhraseGroup[];
  readonly #native: NativeMatcher;
  /** Each pattern's group, and its place in that. */
  readonly #places: readonly (readonly [group: number, place: number])[];

  constructor(groups: readonly PhraseGroup[], { ignoreCase = false } = {}) {
    const fields = groups.flatMap(({ patterns }, group) =>
      patterns
        .map(patternOf)
        .flatMap(({ text, start, end, lead = 0 }) => [
          Buffer.byteLength(text),
          group,
          Number(start),
          Number(end),
          lead,
        ]),
    );
    const forms = ({ text }: Pattern) => [Buffer.from(text), Buffer.from(ignoreCase ? foldCase(text) : text)];
    const bytes = Buffer.concat(groups.flatMap(({ patterns }) => patterns.map(patternOf).flatMap(forms)));
    const counts = Int32Array.from(groups.flatMap(({ need, ordered = false }) => [need, Number(ordered)]));
    const folds = Int32Array.from([...typographyFolds(), ...(ignoreCase ? caseFolds() : [])]);
    this.#groups = groups;
    this.#places = groups.flatMap(({ patterns }, group) => patterns.map((_, at) => [group, at] as const));
    this.#native = new native.PhraseMatcher(bytes, Int32Array.from(fields), counts, wordRanges(), folds);
  }

  advance(state: number, bytes: Uint8Array, start = 0, end = bytes.length): number {
    return this.#native.advance(state, bytes, start, end);
  }

  /** Each group's count of occurrences. */
  confirmed(state: number): Int32Array {
    return this.#native.confirmed(state);
  }

  /** States with one `tally` have confirmed the same. Only the groups with a match under way are listed. */
  describe(state: number): { tally: number; underWay: Map<number, GroupProgress> } {
    const values = this.#native.describe(state);
    const underWay = new Map<number, GroupProgress>();
    const progressOf = (group: number) =>
      underWay.get(group) ??
      underWay.set(group, { provisional: false, matched: this.#groups[group]!.patterns.map(() => 0) }).get(group)!;
    for (let at = 1; at < values.length; at += 2) {
      if (values[at]! < 0) progressOf(~values[at]!).provisional = true;
      else {
        const [group, place] = this.#places[values[at]!]!;
        const { matched } = progressOf(group);
        matched[place] = Math.max(matched[place]!, values[at + 1]!);
      }
    }
    return { tally: values[0]!, underWay };
  }
}

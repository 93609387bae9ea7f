// The words of which phrases are made.

export interface Word {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

/** The words from `first` to `last`, both included. */
export interface Span {
  readonly first: number;
  readonly last: number;
}

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]`;
const LETTER = String.raw`(?:(?!${UNSPACED})[\p{L}\p{N}\p{M}])`;

/** No real word is longer, and a bound keeps the search linear. */
const LONGEST = 64;

const WORD = new RegExp(
  [
    String.raw`(?:\p{L}\.){2,8}(?!${LETTER})`, // U.S.
    String.raw`\p{Sc}?\d{1,${LONGEST}}(?:[.,:]\d{1,${LONGEST}}){0,8}(?:%|${LETTER}{0,${LONGEST}})`, // $1,200.50, 3.5%, 1920s
    `(?<=${LETTER})['’]s(?!${LETTER})`,
    `${LETTER}{1,${LONGEST}}(?:&${LETTER}{1,${LONGEST}})?`, // AT&T
    String.raw`[^\s\p{Cf}]`,
  ].join("|"),
  "gu",
);

/** Each punctuation mark is a word of its own. */
export function splitWords(text: string): Word[] {
  return Array.from(text.matchAll(WORD), ({ 0: word, index }) => ({
    text: word,
    start: index,
    end: index + word.length,
  }));
}

export const isPunctuation = ({ text }: Word): boolean => !/[\p{L}\p{N}]/u.test(text) || /^['’]s$/.test(text);

/** A possessive is keyed as it reads when a space sets it apart, as in tokenised text. */
export const wordKey = ({ text }: Word): string =>
  text.normalize("NFC").toLowerCase().replace("’", "'").replace("'s", "' s");

/** Equal for two phrases that differ only in case or spacing. */
export const keyOf = (phrase: string): string => splitWords(phrase).map(wordKey).join(" ");

export const breaksLine = (text: string, before: Word, after: Word): boolean =>
  /[\n\r]/.test(text.slice(before.end, after.start));

export function locate(text: string, words: readonly Word[], { first, last }: Span): Word {
  const [start, end] = [words[first]!.start, words[last]!.end];
  return { text: text.slice(start, end), start, end };
}

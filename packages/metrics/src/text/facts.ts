// What a fact is: a number, a weekday, a month or a name. Generation's guarantee and the metric share these rules.
import { foldCase } from "@steerbeam/core-native";
import { sentenceEnd } from "./sentences.js";

const SMALL =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen " +
  "eighteen nineteen";
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety";
/** The number words that are the same fact as some digits. */
const DIGITS = new Map([
  ...SMALL.split(" ").map((word, at) => [word, String(at)] as const),
  ...TENS.split(" ").map((word, at) => [word, String(20 + 10 * at)] as const),
]);
const WORD_OF = new Map([...DIGITS].map(([word, digits]) => [digits, word]));

const withPlurals = (list: string) => list.split(" ").flatMap((word) => [word, `${word}s`]);
/** Facts in any case and at any place. */
const FACT_WORDS = new Set([
  ...DIGITS.keys(),
  ...withPlurals("dozen hundred thousand million billion trillion"),
  ..."first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split(" "),
  ...withPlurals("monday tuesday wednesday thursday friday saturday sunday"),
  ..."january february april june july august september october november december".split(" "),
]);
/** Months only with a capital. */
const ALSO_VERBS = new Set(["may", "march"]);

/** A word is a run of letters that have a case, so `Okafor's` and `Anglo-French` are two each. */
export const LETTER = /[\p{Lu}\p{Ll}\p{Lt}\p{M}]/u;
export const DIGIT = /\p{N}/u;
const CAPITAL = /[\p{Lu}\p{Lt}]/u;
/** A point that begins a number, as in ".5". After a word or closing punctuation it does not, as in "Fig.5". */
export const LEADING_POINT = /(?<![\p{L}\p{M}\p{N}.,!?%)\]"'”’])\./u;
/** A text that ends in such a point. */
export const OPENS_NUMBER = new RegExp(`${LEADING_POINT.source}$`, "u");
const PIECE = new RegExp(
  `(?:${LEADING_POINT.source})?${DIGIT.source}+(?:[.,]${DIGIT.source}+)*|${LETTER.source}+`,
  "gu",
);
/** No name or number is longer, and a source cannot make the set of their beginnings huge. */
const LONGEST = 64;

const keyOf = (piece: string): string => foldCase(piece.slice(0, LONGEST + 1).normalize("NFD"));

/** With no commas between its thousands, and a digit before its point. */
export const plainNumber = (written: string): string =>
  /^[1-9](\d{0,2}(,\d{3})+|\d?(,\d\d)+,\d{3})(\.\d+)?$/.test(written)
    ? written.replaceAll(",", "")
    : written.replace(/^\./, "0.");

/** `4,000` and `4000`, `.5` and `0.5`, or `5` and `five`. */
function formsOf(key: string): string[] {
  if (!DIGIT.test(key)) return [key, DIGITS.get(key) ?? key];
  const plain = plainNumber(key);
  const grouped = plain.replace(/^\d+(?=$|\.)/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
  return [key, plain, grouped, plain.replace(/^0\./, "."), WORD_OF.get(key) ?? key];
}

/** Whether a word opens a sentence for certain, when it follows the word `previous` and then `gap`. */
export function opensSentence(previous: string | undefined, gap: string): boolean {
  if (previous === undefined) return true;
  return /^["'”’)\]]*[.!?…]+["'”’)\]]*\s+$/.test(gap) && sentenceEnd(`Word ${previous}${gap}Name `) !== undefined;
}

/** Whether a piece is a fact however it goes on: digits, or a word with a capital that a sentence's start does not explain. */
export const beginsFact = (piece: string, opens: boolean): boolean =>
  DIGIT.test(piece) || CAPITAL.test(opens ? piece.slice(1) : piece);

export function isFact(piece: string, opens: boolean): boolean {
  const key = piece.toLowerCase();
  return beginsFact(piece, opens) || FACT_WORDS.has(key) || (ALSO_VERBS.has(key) && key !== piece);
}

/** The number of a list's item, which states nothing. */
export const ITEM_NUMBER = /(?<=^[ \t]{0,8})\d{1,2}\.[ \t]+(?=\S)/gm;

/** The facts of a text, in order and with repeats. */
export function factsIn(text: string): string[] {
  let [previous, end]: [string | undefined, number] = [undefined, 0];
  const items = new Set(Array.from(text.matchAll(ITEM_NUMBER), ({ index }) => index));
  return [...text.matchAll(PIECE)].flatMap(({ 0: piece, index }) => {
    const opens = CAPITAL.test(piece) && opensSentence(previous, text.slice(end, index));
    [previous, end] = [piece, index + piece.length];
    return isFact(piece, opens) && !items.has(index) ? [piece] : [];
  });
}

/** The words and numbers that some texts hold. */
export class KnownFacts {
  readonly #whole = new Set<string>();
  /** The months among `ALSO_VERBS`. */
  readonly #capitalised = new Set<string>();
  #beginnings: Set<string> | undefined;

  constructor(texts: readonly string[]) {
    for (const piece of new Set(texts.flatMap((text) => text.match(PIECE) ?? []))) {
      if (piece.length > LONGEST) continue;
      const key = keyOf(piece);
      for (const form of formsOf(key)) this.#whole.add(form);
      if (ALSO_VERBS.has(key) && key !== piece) this.#capitalised.add(key);
    }
  }

  holds(piece: string): boolean {
    const key = keyOf(piece);
    return (ALSO_VERBS.has(key) && key !== piece ? this.#capitalised : this.#whole).has(key);
  }

  /** Whether one of them begins so. */
  holdsOneWith(beginning: string): boolean {
    this.#beginnings ??= new Set(
      [...this.#whole].flatMap((key) => Array.from(key, (_, at) => key.slice(0, at + 1)).concat(key)),
    );
    return this.#beginnings.has(keyOf(beginning));
  }
}

// No number, weekday, month or name that the source lacks. `metrics/src/text/facts.ts` says what each of those is.
import { maskOf, type TokenMask } from "@steerbeam/core-native";
import { beginsFact, DIGIT, isFact, KnownFacts, LETTER, OPENS_NUMBER, opensSentence } from "@steerbeam/metrics/text";
import { BROKEN, type ConstraintState, FREE } from "../search/constraint.js";
import { toByteString, type Vocabulary } from "./vocabulary.js";

/** The end of the text so far. */
interface Tail {
  /** The last word or number that has ended, and what followed it. */
  readonly previous: string | undefined;
  readonly gap: string;
  /** The word or number being written. A number may end in a point or a comma that turns out not to be its own. */
  readonly piece: string;
  readonly opens: boolean;
  /** The highest number that a list's item has had. */
  readonly items: number;
  /** The first bytes of a character. */
  readonly pending: string;
}

const UNFINISHED = /(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})?$/;
const SEPARATOR = /[.,]$/;
/** More than any run of punctuation that ends a sentence. */
const LONGEST_GAP = 12;

function continues(piece: string, character: string): boolean {
  if (!DIGIT.test(piece)) return LETTER.test(character);
  return DIGIT.test(character) || (SEPARATOR.test(character) && !SEPARATOR.test(piece));
}

/** Whether the piece may be the number of a list's item, or the start of it. A list skips none, so no fact passes for one. */
function numbersItem({ previous, gap, piece, items }: Omit<Tail, "opens" | "pending">): boolean {
  const startsLine = (previous === undefined ? /(^|\n)[ \t]{0,8}$/ : /\n[ \t]{0,8}$/).test(gap);
  return startsLine && /^[1-9]\d?\.?$/.test(piece) && Number(piece) <= items + 1;
}

const factTokens = new WeakMap<Vocabulary, (string | undefined)[]>();

/** By token: the beginning of a name or a number, for those that are a space and one. */
function beginningsIn(vocabulary: Vocabulary, size: number): (string | undefined)[] {
  const beginningOf = (_: unknown, token: number) => /^ ([A-Z][A-Za-z]*|\d+)$/.exec(vocabulary.byteString(token))?.[1];
  return (
    factTokens.get(vocabulary) ?? factTokens.set(vocabulary, Array.from({ length: size }, beginningOf)).get(vocabulary)!
  );
}

class FactStates {
  /** For the middle of a sentence. It spares the search the refusal, one by one, of every name that the model knows. */
  readonly #mask: TokenMask;

  constructor(
    private readonly known: KnownFacts,
    private readonly vocabulary: Vocabulary,
    size: number,
  ) {
    const beginnings = beginningsIn(vocabulary, size);
    this.#mask = maskOf(size, (token) => beginnings[token] === undefined || known.holdsOneWith(beginnings[token]));
  }

  at(tail: Tail): ConstraintState {
    const { previous, gap, piece, opens } = tail;
    const atRisk = piece !== "" && !this.#mayEnd(piece, opens);
    if (atRisk && beginsFact(piece, opens) && !this.known.holdsOneWith(piece) && !numbersItem(tail)) return BROKEN;
    const mayOpen = piece === "" ? previous === undefined || /[.!?…]|\n[ \t]*$/.test(gap) : piece.endsWith(".");
    return {
      ...FREE,
      refuses: true,
      atRisk,
      mask: mayOpen ? undefined : this.#mask,
      after: (token) => this.#after(tail, token),
    };
  }

  /** A sentence may open with a word that the source lacks, if the vocabulary knows it in lower case: a name seldom is. */
  #mayEnd(written: string, opens: boolean): boolean {
    const piece = written.replace(SEPARATOR, "");
    if (isFact(piece, opens)) return this.known.holds(piece);
    const lowered = piece.toLowerCase();
    return lowered === piece || this.known.holds(piece) || this.vocabulary.has(toByteString(` ${lowered}`));
  }

  #after(tail: Tail, token: number): ConstraintState {
    let { previous, gap, piece, opens, items } = tail;
    const bytes = tail.pending + this.vocabulary.byteString(token);
    const ascii = !/[\x80-\xff]/.test(bytes);
    const whole = ascii ? bytes.length : bytes.search(UNFINISHED);
    for (const character of ascii ? bytes : Buffer.from(bytes.slice(0, whole), "latin1").toString()) {
      if (piece !== "" && continues(piece, character)) {
        piece += character;
        continue;
      }
      if (piece !== "") {
        const isItem = character === " " && piece.endsWith(".") && numbersItem({ previous, gap, piece, items });
        if (isItem) items = Math.max(items, Number(piece));
        else if (!this.#mayEnd(piece, opens)) return BROKEN;
        previous = piece.replace(SEPARATOR, "");
        [gap, piece] = [piece.slice(previous.length), ""];
      }
      // A checkpoint's clean-up of spaces would make one number of "3 .5".
      if (DIGIT.test(character) && /^ [.,]$/.test(gap) && DIGIT.test(previous ?? "")) return BROKEN;
      if (DIGIT.test(character) && OPENS_NUMBER.test(`${previous ?? ""}${gap}`)) piece = `.${character}`;
      else if (LETTER.test(character) || DIGIT.test(character))
        [piece, opens] = [character, opensSentence(previous, gap)];
      else gap = (gap + character).slice(-LONGEST_GAP);
    }
    return this.at({ previous, gap, piece, opens, items, pending: bytes.slice(whole) });
  }
}

/**
 * The state before any token. `size` is that of a row of logits. Only the new text counts, but it opens no sentence if
 * `before`, the text that it continues, stops in the middle of one.
 */
export function onlyFactsOf(
  texts: readonly string[],
  vocabulary: Vocabulary,
  size: number,
  before: string,
): ConstraintState {
  const states = new FactStates(new KnownFacts(texts), vocabulary, size);
  const previous = /[\p{L}\p{N},] ?$/u.test(before.slice(-3)) ? "" : undefined;
  return states.at({ previous, gap: "", piece: "", opens: true, items: 0, pending: "" });
}

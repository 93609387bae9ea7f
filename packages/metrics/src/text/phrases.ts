// Whole-word search of a finished text. The decoder's PhraseMatcher finds the same matches token by token.
import { foldCase, foldTypography, isWordCharacter, type Pattern, wholeWords } from "@steerbeam/core-native";
import { inflectionsOf } from "./inflection.js";

/** A phrase, or a list of alternatives of which any one will do. */
export type Phrase = string | readonly string[];

export interface PhraseMatch {
  readonly phrase: Phrase;
  readonly met: boolean;
  /** `text.slice(start, end)` is the match. Both are `null` for a phrase that was not met. */
  readonly start: number | null;
  readonly end: number | null;
}

export interface Matching {
  /** Whether each phrase must begin after the one before it has ended. */
  readonly ordered?: boolean;
  readonly ignoreCase?: boolean;
  /** Whether a phrase's last word may take an ending, or be part of a compound. */
  readonly inflected?: boolean;
}

interface Span {
  readonly start: number;
  readonly end: number;
}

export const alternativesOf = (phrase: Phrase): readonly string[] => (typeof phrase === "string" ? [phrase] : phrase);

/** The ways to write a phrase, best first: as typed, NFC and NFD, and then those with plain spaces and straight quotes. */
export function canonicalForms(phrase: string): string[] {
  const typed = phrase.trim();
  const forms = [...new Set([typed, typed.normalize("NFC"), typed.normalize("NFD")])];
  return [...new Set([...forms, ...forms.map(foldTypography)])];
}

/** The first is the form itself. */
export const patternsOf = (form: string, inflected = false): Pattern[] =>
  inflected ? inflectionsOf(form) : [wholeWords(form)];

/** Equal for two phrases that match the same texts. Listing such a phrase again asks for one more occurrence. */
export function phraseKey(phrase: Phrase, ignoreCase = false): string {
  const forms = alternativesOf(phrase).map((each) => foldTypography(each.trim().normalize("NFC")));
  return JSON.stringify([...new Set(ignoreCase ? forms.map(foldCase) : forms)].sort());
}

function firstOccurrence(text: string, { text: form, lead = 0, ...bounded }: Pattern, from: number): Span | undefined {
  if (form === "") return undefined;
  for (let start = text.indexOf(form, from); start >= 0; start = text.indexOf(form, start + 1)) {
    const end = start + form.length;
    const before = [...text.slice(Math.max(0, start - 2 * Math.max(1, lead)), start)];
    const isCompound = lead > 0 && before.length >= lead && before.slice(-lead).every((each) => isWordCharacter(each));
    const begins = !bounded.start || !isWordCharacter(before.at(-1)) || isCompound;
    const [after] = text.slice(end, end + 2);
    if (begins && !(bounded.end && isWordCharacter(after))) return { start, end };
  }
  return undefined;
}

function wholeWordAt(text: string, { start, end }: Span): Span {
  const joined = (at: number) => isWordCharacter(text[at - 1]) && isWordCharacter(text[at]);
  while (joined(start)) start--;
  while (joined(end)) end++;
  return { start, end };
}

/** Returns a function from an offset in `foldTypography(text)` to the same place in `text`. */
function unfolder(text: string): (offset: number) => number {
  // Only runs of spaces change a text's length. For each: its end after folding, and all that has been removed by then.
  const ends: number[] = [];
  const removed = [0];
  for (const { 0: run, index } of text.matchAll(/\s{2,}/g)) {
    ends.push(index + 1 - removed.at(-1)!);
    removed.push(removed.at(-1)! + run.length - 1);
  }
  return (offset) => offset + removed[ends.findLastIndex((end) => end <= offset) + 1]!;
}

/**
 * Finds each phrase as whole words. Any run of white space matches any other, and curly quotes match straight ones.
 * Different phrases may overlap; the repeats of one phrase may not.
 */
export function findPhrases(text: string, phrases: readonly Phrase[], matching: Matching = {}): PhraseMatch[] {
  const fold = (each: string) => foldTypography(matching.ignoreCase ? foldCase(each) : each);
  const searched = fold(text);
  const unfold = searched.length === text.length ? (offset: number) => offset : unfolder(text);
  const searchFrom = new Map<string, number>();
  return phrases.map((phrase) => {
    const key = matching.ordered ? "" : phraseKey(phrase, matching.ignoreCase);
    const [span] = alternativesOf(phrase)
      .flatMap(canonicalForms)
      .flatMap((form) => patternsOf(form, matching.inflected))
      .flatMap((each) => firstOccurrence(searched, { ...each, text: fold(each.text) }, searchFrom.get(key) ?? 0) ?? [])
      .sort((a, b) => a.end - b.end);
    if (!span) return { phrase, met: false, start: null, end: null };
    searchFrom.set(key, span.end);
    const { start, end } = matching.inflected ? wholeWordAt(searched, span) : span;
    return { phrase, met: true, start: unfold(start), end: unfold(end) };
  });
}

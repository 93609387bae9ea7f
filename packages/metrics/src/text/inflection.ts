// The forms in which a phrase counts when it may be inflected. docs/translating.md states the rule.
import { type Pattern, wholeWords } from "@steerbeam/core-native";

/** A shorter word begins too many others, so it takes only these endings, which are English and German. */
const LONG = 4;
const SHORT_ENDINGS = ["s", "es", "d", "ed", "ing", "e", "en", "er", "ern", "em", "n"];
/** A shorter word ends too many others, as "rate" does "separate", unless its capital shows it to be a German noun. */
const COMPOUNDS = 5;
/** Fewer letters before a word are mostly a prefix that changes its sense: "unsicher", "entsperren", "disconnect". */
const LEAD = 4;

const withFirst = (text: string, change: (letter: string) => string) => text.replace(/^\p{L}/u, change);

/** The first is the form as typed. */
export function inflectionsOf(form: string): Pattern[] {
  const typed = wholeWords(form);
  const word = /[\p{L}\p{M}]+$/u.exec(form)?.[0] ?? "";
  if (!typed.end || word === "") return [typed];
  const letters = [...word.normalize()].length;
  const capitalised = withFirst(form, (letter) => letter.toUpperCase());
  if (letters < LONG) {
    const stems = [...new Set([form, capitalised])];
    return stems.flatMap((stem) => ["", ...SHORT_ENDINGS].map((ending) => wholeWords(stem + ending)));
  }
  const isNoun = /^\p{Lu}\p{Ll}/u.test(form);
  const joins = word === form && (letters >= COMPOUNDS || isNoun);
  const inner = joins && isNoun ? withFirst(form, (letter) => letter.toLowerCase()) : form;
  // A German participle, as "geladen" is of "laden".
  const participle = joins && /^\p{Ll}/u.test(form) ? [`ge${form}`, `Ge${form}`] : [];
  return [...new Set([form, capitalised, inner, ...participle])].map((text) => ({
    text,
    start: typed.start,
    end: false,
    lead: joins ? LEAD : 0,
  }));
}

// Whether a sentence of a source makes sense when it is taken out. The words are English; in any language it must be whole.

/** As a first word, these lean on what came before. */
const LEANING =
  /^(he|she|it|they|his|her|its|their|this|that|these|those|there|such|both|neither|others?|another|but|and|or|so|yet|however|meanwhile|also|instead|still|then|now|later|earlier|since|despite|although|because|asked|after that|the (pair|latter|former|same|other|two))\b/i;
/** Someone speaks or is spoken to, or the page speaks of itself. */
const UNATTRIBUTED =
  /\b(I|me|us|[Ww]e|[Oo]ur|[Mm]y|[Yy]ou|[Yy]our|also|added|pictured|above|below|[Cc]lick|playback|Last updated|external links)\b|\b(s?he|they) (said|says|told)\b/;
/** A pronoun that comes before any name. */
const NAMELESS = /^\S+( \P{Lu}\S*)*? (s?he|his|her|him)\b/u;
const WORDS = { least: 6, most: 60 };

const count = (text: string, marks: RegExp): number => text.match(marks)?.length ?? 0;

const isBalanced = (text: string): boolean =>
  count(text, /["“”]/g) % 2 === 0 && count(text, /\(/g) === count(text, /\)/g);

/** A statement, from its first word to its full stop. */
export function isWhole(sentence: string, words: number): boolean {
  return words >= WORDS.least && words <= WORDS.most && /[.!。]["'”’)]*$/.test(sentence) && isBalanced(sentence);
}

export const standsAlone = (sentence: string): boolean =>
  /^[\p{L}\p{N}]/u.test(sentence) &&
  !LEANING.test(sentence) &&
  !UNATTRIBUTED.test(sentence) &&
  !NAMELESS.test(sentence);

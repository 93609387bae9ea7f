// What "in any case" means. As with words, it is defined here, and the addon is handed the result as a table.

const CASED = /\p{Changes_When_Casemapped}/gu;

/** A letter whose other case has another length in UTF-8 ("ß", "İ") matches only itself, so offsets never move. */
function foldLetter(letter: string): string {
  const folded = letter.toUpperCase().toLowerCase();
  return folded.length === letter.length && Buffer.byteLength(folded) === Buffer.byteLength(letter) ? folded : letter;
}

/** Equal for texts that differ only by case, and as long as the text. */
export const foldCase = (text: string): string => text.replace(CASED, foldLetter);

/** No letter past this has a case. */
const END_OF_CASES = 0x1f000;
let folds: Int32Array | undefined;

/** Pairs of a code point and its folded form, for those that folding changes. */
export function caseFolds(): Int32Array {
  if (folds) return folds;
  const pairs: number[] = [];
  for (let code = 0; code < END_OF_CASES; code++) {
    const folded = foldCase(String.fromCodePoint(code)).codePointAt(0)!;
    if (folded !== code) pairs.push(code, folded);
  }
  folds = Int32Array.from(pairs);
  return folds;
}

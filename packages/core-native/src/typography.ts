// Differences of typography that a search for a phrase ignores. The addon receives them as a table.

const SINGLE_QUOTES = "‘’‚‛";
const DOUBLE_QUOTES = "“”„‟";
const FOLDED = new RegExp(String.raw`\s{2,}|[^\S ]|[${SINGLE_QUOTES}${DOUBLE_QUOTES}]`, "g");

const foldMatch = (match: string) => (SINGLE_QUOTES.includes(match) ? "'" : DOUBLE_QUOTES.includes(match) ? '"' : " ");

/** Turns each run of white space into one plain space, and curly quotes into straight ones. */
export const foldTypography = (text: string): string => text.replace(FOLDED, foldMatch);

let folds: number[] | undefined;

/** Pairs of a code point and its folded form, for those that folding changes. All are in the basic plane. */
export function typographyFolds(): readonly number[] {
  if (folds) return folds;
  folds = [];
  for (let base = 0; base < 0x10000; base += 0x1000) {
    const block = String.fromCharCode(...Array.from({ length: 0x1000 }, (_, offset) => base + offset));
    for (const [match] of block.matchAll(FOLDED)) {
      for (const character of match) folds.push(character.charCodeAt(0), foldMatch(character).charCodeAt(0));
    }
  }
  return folds;
}

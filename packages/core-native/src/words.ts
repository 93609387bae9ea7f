// What "whole word" means. It is defined once, here, from the JavaScript engine's Unicode tables; the addon is handed
// the result as ranges.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}ー";
const WORD = `(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}_]`;
const HAS_WORD = new RegExp(WORD, "u");
const UNSPACED_START = new RegExp(`^[${UNSPACED}]`, "u");
const UNSPACED_END = new RegExp(`[${UNSPACED}]$`, "u");

/** Letters, digits, marks and `_`, but for the scripts that are written without spaces. */
export const isWordCharacter = (character: string | undefined): boolean => HAS_WORD.test(character ?? "");

/** Which ends of a phrase may not touch a word character. Bare punctuation and unspaced scripts may touch anything. */
export function wordBoundaries(phrase: string): { start: boolean; end: boolean } {
  const wordy = HAS_WORD.test(phrase);
  return { start: wordy && !UNSPACED_START.test(phrase), end: wordy && !UNSPACED_END.test(phrase) };
}

/** Planes 0, 1 and 14 are the only ones with word characters: 2 and 3 hold Han alone, and the rest are empty or private. */
const BLOCKS = [
  [0, 0xd800],
  [0xe000, 0x20000],
  [0xe0000, 0xe1000],
] as const;
const CHUNK = 0x800;
let ranges: Int32Array | undefined;

/** The word characters as ascending pairs of `[first, past the last)` code points. */
export function wordRanges(): Int32Array {
  if (ranges) return ranges;
  const edges: number[] = [];
  const runs = new RegExp(`(?:${WORD})+`, "gu");
  for (const [first, end] of BLOCKS) {
    for (let base = first; base < end; base += CHUNK) {
      const characters = String.fromCodePoint(...Array.from({ length: CHUNK }, (_, i) => base + i));
      const units = characters.length / CHUNK;
      for (const run of characters.matchAll(runs)) {
        edges.push(base + run.index / units, base + (run.index + run[0].length) / units);
      }
    }
  }
  ranges = Int32Array.from(edges);
  return ranges;
}

import { addon } from "./addon.js";
import type { Isa } from "./cpu.js";

/** See `kernels/text/tokenizer.h`. */
export type Splitting = "whitespace" | "characters" | "13a" | "zh" | "rouge" | "rouge-unicode";

/** What to measure. `kernels/text/measure.h` lays out the row of statistics that each kind gives. */
export type Measure = Readonly<
  | { kind: "rouge"; splitting: Splitting; stem: boolean; orders: number; subsequences: boolean }
  | { kind: "bleu"; splitting: Splitting; orders: number; rougeL: boolean }
  | { kind: "chrf"; characterOrders: number; wordOrders: number; beta: number; whitespace: boolean }
  | { kind: "meteor"; splitting: Splitting; synonyms: boolean }
  | { kind: "ter" }
  | { kind: "edits"; words: boolean; isa?: Isa }
>;

export interface TextItem {
  readonly candidate: string;
  /** At least one. */
  readonly references: readonly string[];
}

/**
 * `pieces` are all the texts concatenated, then split anywhere. `layout` has, for each item, the number of its texts
 * and then their lengths, the candidate's first.
 */
type Packed = [pieces: string[], layout: Int32Array];

const native = addon as {
  measureNow(measure: Measure, ...items: Packed): Float64Array;
  measureLater(measure: Measure, ...items: [...Packed, threads: number]): Promise<Float64Array>;
  prepareMeasure(measure: Measure, ...item: Packed): (candidate: string) => Float64Array;
  splitTokens(text: string, splitting: Splitting, stem: boolean): string;
  resampleSums(
    rows: Float64Array,
    width: number,
    halves: boolean,
    samples: number,
    seed: number,
  ): Promise<Float64Array>;
};

/** Small enough for V8's young generation: a larger string gets fresh pages from the system. */
const PIECE_LENGTH = 2 ** 14;

/** A call into the addon for each text would cost more than measuring a short one, so the texts are concatenated. */
function pack(items: readonly TextItem[]): Packed {
  let size = 0;
  for (let i = 0; i < items.length; i++) size += 2 + items[i]!.references.length;
  const layout = new Int32Array(size);
  const pieces: string[] = [];
  let piece = "";
  let at = 0;
  for (let i = 0; i < items.length; i++) {
    const { candidate, references } = items[i]!;
    layout[at++] = 1 + references.length;
    layout[at++] = candidate.length;
    piece += candidate;
    for (let j = 0; j < references.length; j++) {
      layout[at++] = references[j]!.length;
      piece += references[j];
    }
    if (piece.length >= PIECE_LENGTH) {
      pieces.push(piece);
      piece = "";
    }
  }
  pieces.push(piece);
  return [pieces, layout];
}

/** A row of statistics for each item, computed on the caller's thread. */
export function measureTextsSync(measure: Measure, items: readonly TextItem[]): Float64Array {
  return native.measureNow(measure, ...pack(items));
}

/** The same, off the event loop. */
export function measureTexts(measure: Measure, items: readonly TextItem[], threads: number): Promise<Float64Array> {
  return native.measureLater(measure, ...pack(items), threads);
}

/** Tokenises references once, and returns a function from a candidate to its row. */
export function prepareMeasure(measure: Measure, references: readonly string[]): (candidate: string) => Float64Array {
  return native.prepareMeasure(measure, ...pack([{ candidate: "", references }]));
}

/** A text's tokens or, with `stem`, the Porter stem of each. */
export function splitTokens(text: string, splitting: Splitting, { stem = false } = {}): string[] {
  const joined = native.splitTokens(text, splitting, stem);
  return joined === "" ? [] : joined.split(" ");
}

export interface Resampling {
  /** A bootstrap draws as many rows as there are, with replacement. Halves take each row with probability 1/2. */
  readonly kind: "bootstrap" | "halves";
  readonly samples: number;
  readonly seed: number;
}

/** Sums random choices of `rows`, `[items, width]`, and resolves to `[samples, width]`. */
export function resampleSums(rows: Float64Array, width: number, resampling: Resampling): Promise<Float64Array> {
  return native.resampleSums(rows, width, resampling.kind === "halves", resampling.samples, resampling.seed);
}

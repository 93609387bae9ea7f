// A sentence's words and pairs of words, weighted by TF-IDF.
import { countsOf } from "../math.js";

const TOKEN = /[\p{L}\p{M}\p{N}]+|\S/gu;
/** Stands before the first word, which says much about a sentence's role. It is no token's spelling. */
const START = "<s>";
/** Bounds a guide's file at about 50 kB for each label. */
const MOST_NGRAMS = 12_000;

function countNgrams(sentence: string): Map<string, number> {
  const tokens = sentence.normalize().toLowerCase().match(TOKEN) ?? [];
  return countsOf(tokens.flatMap((token, at) => [token, `${tokens[at - 1] ?? START} ${token}`]));
}

export class Ngrams {
  readonly #ids: ReadonlyMap<string, number>;

  constructor(
    readonly ngrams: readonly string[],
    /** Inverse document frequencies. */
    readonly rarities: Float32Array,
  ) {
    this.#ids = new Map(ngrams.map((ngram, id) => [ngram, id]));
  }

  /** The commonest of those that two sentences or more have. */
  static fit(sentences: readonly string[]): Ngrams {
    const kept = [...countsOf(sentences.flatMap((sentence) => [...countNgrams(sentence).keys()]))]
      .filter(([, count]) => count > 1)
      .sort((a, b) => b[1] - a[1])
      .slice(0, MOST_NGRAMS);
    const rarities = Float32Array.from(kept, ([, count]) => 1 + Math.log((1 + sentences.length) / (1 + count)));
    return new Ngrams(
      kept.map(([ngram]) => ngram),
      rarities,
    );
  }

  /** A sparse vector of length 1, or an empty one. */
  weigh(sentence: string): { ids: number[]; values: number[] } {
    const [ids, values]: [number[], number[]] = [[], []];
    for (const [ngram, count] of countNgrams(sentence)) {
      const id = this.#ids.get(ngram);
      if (id === undefined) continue;
      ids.push(id);
      values.push((1 + Math.log(count)) * this.rarities[id]!);
    }
    const length = Math.hypot(...values);
    return { ids, values: values.map((value) => value / length) };
  }
}

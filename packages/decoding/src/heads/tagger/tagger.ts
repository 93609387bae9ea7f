// A tagger labels all of a text's sentences at once, with a CRF over an encoder's states. It is there to judge texts
// that a guide has steered, so it shares no feature with a guide: it has another encoder, and no n-grams.
import type { LoadOptions } from "../../runtime/load-options.js";
import { checkSentences } from "../../validate.js";
import { LABEL_SETTINGS, scaledEncoder } from "../labels/encoder.js";
import { type Features, scoresOf } from "../labels/linear.js";
import { loadHead } from "../trainer.js";
import { bestPath, type Chain } from "./crf.js";

export interface TaggerOptions extends LoadOptions {
  /** Where its encoder is now, if not where it was at training. */
  readonly model?: string;
}

export interface Tagger extends AsyncDisposable {
  readonly labels: readonly string[];
  /** A label for each sentence of one text. */
  tag(sentences: readonly string[]): Promise<string[]>;
  dispose(): Promise<void>;
}

export const TAGGER_FORMAT = { kind: "tagger", version: 1, settings: LABEL_SETTINGS };

/** A sentence's position in its text falls in one of this many buckets. */
const BUCKETS = 5;

export const taggerFeatures = (vectors: readonly Float32Array[]): Features[] =>
  vectors.map((dense, index) => ({
    dense,
    ids: [Math.floor((BUCKETS * (index + 0.5)) / vectors.length)],
    values: [1],
  }));

/** The transitions, and then the weights. */
export const parameterCount = (labels: number, width: number) => (labels + 1) ** 2 + labels * (width + BUCKETS);

export function partsOf(parameters: Float64Array, labels: number) {
  return { transitions: parameters.subarray(0, (labels + 1) ** 2), weights: parameters.subarray((labels + 1) ** 2) };
}

export function chainOf(features: readonly Features[], parameters: Float64Array, labels: number): Chain {
  const { transitions, weights } = partsOf(parameters, labels);
  return { labels, transitions, scores: scoresOf(features, weights, labels) };
}

/** Loads a file that `steerbeam train tagger` wrote. */
export async function loadTagger(file: string, options: TaggerOptions = {}): Promise<Tagger> {
  return loadHead(file, TAGGER_FORMAT, options, (head, encoder) => {
    const { labels } = head.settings;
    const { width, encode } = scaledEncoder(head, encoder);
    const parameters = Float64Array.from(head.array("parameters", parameterCount(labels.length, width)));
    const tag = async (sentences: readonly string[]) => {
      checkSentences(sentences, "tag");
      const features = taggerFeatures(await encode(sentences));
      return bestPath(chainOf(features, parameters, labels.length)).map((id) => labels[id]!);
    };
    return { labels, tag };
  });
}

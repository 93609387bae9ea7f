// A tagger labels all of a text's sentences at once, with a CRF over an encoder's states. It is there to judge texts
// that a guide has steered, so it shares no feature with a guide: it has another encoder, and no n-grams.
import { z } from "zod";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../../runtime/load-options.js";
import { settings, text } from "../../validate.js";
import { type HeadFormat, readHead } from "../head-file.js";
import { ENCODER_SETTINGS, openStoredEncoder } from "../labels/encoder.js";
import { checkSentences } from "../labels/examples.js";
import { type Features, type Scaling, scaled, scoresOf } from "../labels/linear.js";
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

const SETTINGS = z.object({ ...ENCODER_SETTINGS, labels: z.array(z.string()).min(2) });

export const TAGGER_FORMAT: HeadFormat<z.infer<typeof SETTINGS>> = { kind: "tagger", version: 1, settings: SETTINGS };

/** A sentence is in one of this many stretches of its text. */
const STRETCHES = 5;

export function taggerFeatures(vectors: readonly Float32Array[], scaling: Scaling): Features[] {
  return vectors.map((vector, index) => ({
    dense: scaled(vector, scaling),
    ids: [Math.floor((STRETCHES * (index + 0.5)) / vectors.length)],
    values: [1],
  }));
}

/** The transitions, and then the weights. */
export const parameterCount = (labels: number, width: number) => (labels + 1) ** 2 + labels * (width + STRETCHES);

export function partsOf(parameters: Float64Array, labels: number) {
  return { transitions: parameters.subarray(0, (labels + 1) ** 2), weights: parameters.subarray((labels + 1) ** 2) };
}

export function chainOf(features: readonly Features[], parameters: Float64Array, labels: number): Chain {
  const { transitions, weights } = partsOf(parameters, labels);
  return { labels, transitions, scores: scoresOf(features, weights, labels) };
}

const SCHEMA = settings({ ...LOAD_SETTINGS, model: text }).partial();

/** Loads a file that `steerbeam train tagger` wrote. */
export async function loadTagger(file: string, options: TaggerOptions = {}): Promise<Tagger> {
  const loading = resolveLoadOptions(file, options, SCHEMA);
  const head = await readHead(file, TAGGER_FORMAT);
  const { labels } = head.settings;
  const width = head.arrays.means?.length ?? 0;
  const scaling = { means: head.array("means", width), scales: head.array("scales", width) };
  const parameters = Float64Array.from(head.array("parameters", parameterCount(labels.length, width)));
  const { encode, dispose } = await openStoredEncoder(file, head, { ...loading, model: options.model });
  return {
    labels,
    async tag(sentences) {
      checkSentences(sentences, "tag");
      const features = taggerFeatures(await encode(sentences), scaling);
      return bestPath(chainOf(features, parameters, labels.length)).map((id) => labels[id]!);
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  };
}

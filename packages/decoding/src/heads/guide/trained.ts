// A guide that `train guide` made: logistic regression over an encoder's states and the sentence's n-grams.
import { z } from "zod";
import { type Guide, guideOf, type LabelProbabilities } from "../../scorers/guide.js";
import { LABEL_SETTINGS, scaledEncoder } from "../labels/encoder.js";
import { type Features, scoresOf } from "../labels/linear.js";
import { softmax } from "../math.js";
import { type EncoderOptions, loadHead } from "../trainer.js";
import { contextSize, inContext } from "./context.js";
import { Ngrams } from "./ngrams.js";

/** `openers` are in the order of the labels. */
const settings = LABEL_SETTINGS.extend({
  openers: z.array(z.array(z.string())),
  ngrams: z.array(z.string()),
  contextual: z.boolean().optional(),
});
/** Version 1 is the same with no context. */
export const GUIDE_FORMAT = { kind: "guide", version: 2, oldest: 1, settings };

/** The last feature is always 1, and its weights are the biases. */
export function guideFeatures(dense: Float32Array, sentence: string, ngrams: Ngrams): Features {
  const { ids, values } = ngrams.weigh(sentence);
  return { dense, ids: [...ids, ngrams.ngrams.length], values: [...values, 1] };
}

export function openersByLabel(labels: readonly string[], openers: string[][]) {
  return Object.fromEntries(labels.map((label, id) => [label, openers[id] ?? []]));
}

function readerOfContext(labels: readonly string[], weights: Float64Array): Guide["inContext"] {
  const rowOf = (probabilities: LabelProbabilities) => labels.map((label) => probabilities[label] ?? 0);
  return (own, before) =>
    Object.fromEntries(inContext(rowOf(own), before.map(rowOf), weights).map((p, id) => [labels[id], p]));
}

export function loadTrainedGuide(file: string, options: EncoderOptions): Promise<Guide> {
  return loadHead(file, GUIDE_FORMAT, options, (head, encoder) => {
    const { labels, openers, ngrams: spellings } = head.settings;
    const { width, encode } = scaledEncoder(head, encoder);
    const ngrams = new Ngrams(spellings, head.array("rarities", spellings.length));
    const weights = Float64Array.from(head.array("weights", labels.length * (width + spellings.length + 1)));
    const classify = async (sentences: readonly string[]) =>
      (await encode(sentences)).map((vector, index) =>
        softmax(scoresOf([guideFeatures(vector, sentences[index]!, ngrams)], weights, labels.length)),
      );
    const context = head.settings.contextual && Float64Array.from(head.array("context", contextSize(labels.length)));
    return {
      ...guideOf(labels, () => encoder.engine.dispose(), classify),
      openers: openersByLabel(labels, openers),
      ...(context && { inContext: readerOfContext(labels, context) }),
    };
  });
}

// A guide that `train guide` made: logistic regression over an encoder's states and the sentence's n-grams.
import { z } from "zod";
import { type Guide, guideOf } from "../../scorers/guide.js";
import { LABEL_SETTINGS, scaledEncoder } from "../labels/encoder.js";
import { type Features, scoresOf } from "../labels/linear.js";
import { softmax } from "../math.js";
import { type EncoderOptions, loadHead } from "../trainer.js";
import { Ngrams } from "./ngrams.js";

/** `openers` are in the order of the labels. */
const settings = LABEL_SETTINGS.extend({ openers: z.array(z.array(z.string())), ngrams: z.array(z.string()) });
export const GUIDE_FORMAT = { kind: "guide", version: 1, settings };

/** The last feature is always 1, and its weights are the biases. */
export function guideFeatures(dense: Float32Array, sentence: string, ngrams: Ngrams): Features {
  const { ids, values } = ngrams.weigh(sentence);
  return { dense, ids: [...ids, ngrams.ngrams.length], values: [...values, 1] };
}

export function openersByLabel(labels: readonly string[], openers: string[][]) {
  return Object.fromEntries(labels.map((label, id) => [label, openers[id] ?? []]));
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
    return { ...guideOf(labels, () => encoder.engine.dispose(), classify), openers: openersByLabel(labels, openers) };
  });
}

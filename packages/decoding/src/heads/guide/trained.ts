// A guide that `train guide` made: logistic regression over an encoder's states and the sentence's n-grams.
import { z } from "zod";
import { type Guide, guideOf } from "../../scorers/guide.js";
import { type HeadFormat, readHead } from "../head-file.js";
import { ENCODER_SETTINGS, openStoredEncoder, type StoredEncoderOptions } from "../labels/encoder.js";
import { type Features, type Scaling, scaled, scoresOf, softmax } from "../labels/linear.js";
import { Ngrams } from "./ngrams.js";

const SETTINGS = z.object({
  ...ENCODER_SETTINGS,
  labels: z.array(z.string()).min(2),
  /** In the order of the labels. */
  openers: z.array(z.array(z.string())),
  ngrams: z.array(z.string()),
});

export const GUIDE_FORMAT: HeadFormat<z.infer<typeof SETTINGS>> = { kind: "guide", version: 1, settings: SETTINGS };

/** The last is always 1, and its weights are the biases. */
export function guideFeatures(sentence: string, vector: Float32Array, scaling: Scaling, ngrams: Ngrams): Features {
  const { ids, values } = ngrams.weigh(sentence);
  return { dense: scaled(vector, scaling), ids: [...ids, ngrams.ngrams.length], values: [...values, 1] };
}

export function openersByLabel({ labels, openers }: { labels: string[]; openers: string[][] }) {
  return Object.fromEntries(labels.map((label, id) => [label, openers[id] ?? []]));
}

export async function loadTrainedGuide(file: string, options: StoredEncoderOptions): Promise<Guide> {
  const head = await readHead(file, GUIDE_FORMAT);
  const { labels, ngrams: spellings } = head.settings;
  const ngrams = new Ngrams(spellings, head.array("rarities", spellings.length));
  const width = head.arrays.means?.length ?? 0;
  const scaling = { means: head.array("means", width), scales: head.array("scales", width) };
  const weights = Float64Array.from(head.array("weights", labels.length * (width + spellings.length + 1)));
  const encoder = await openStoredEncoder(file, head, options);
  const guide = guideOf(labels, encoder.dispose, async (sentences) =>
    (await encoder.encode(sentences)).map((vector, index) =>
      softmax(scoresOf([guideFeatures(sentences[index]!, vector, scaling, ngrams)], weights, labels.length)),
    ),
  );
  return { ...guide, openers: openersByLabel(head.settings) };
}

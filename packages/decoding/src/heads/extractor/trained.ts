// A trained extractor: its file, and the ranking that it gives.
import { z } from "zod";
import type { Encoder } from "../../runtime/encoder.js";
import type { StoredHead } from "../head-file.js";
import { sigmoid, standardise } from "../math.js";
import { type Candidates, candidatesOf } from "./candidates.js";
import { CUT_OFF_SETTINGS, type ExtractedPhrase, extractorOf } from "./extractor.js";
import { featuresOf } from "./features.js";
import { Head, Pass } from "./head.js";
import { wordEncoder } from "./word-encoder.js";
import { locate } from "./words.js";

const settings = z.object({
  contextField: z.string().optional(),
  revision: z.string().optional(),
  cutOff: z.object(CUT_OFF_SETTINGS).partial(),
});

/** Its arrays are `parameters`, and the `mean` and `scale` of the encoder's states. */
export const EXTRACTOR_FORMAT = { kind: "extractor", version: 1, settings };

/** Best first. A phrase is left out where a better one has taken any of its words, as "New York" would of "York". */
export function rankPhrases(candidates: Candidates, { logits, best }: ReturnType<Pass["score"]>): ExtractedPhrase[] {
  const { text, words, keys, occurrences } = candidates;
  const byPhrase = keys.map((): number[] => []);
  for (const [index, { phrase }] of occurrences.entries()) byPhrase[phrase]!.push(index);
  const taken = new Uint8Array(words.length);
  const ranked: ExtractedPhrase[] = [];
  for (const phrase of [...keys.keys()].sort((a, b) => logits[b]! - logits[a]!)) {
    const span = occurrences[best[phrase]!]!;
    if (taken.subarray(span.first, span.last + 1).includes(1)) continue;
    for (const index of byPhrase[phrase]!) taken.fill(1, occurrences[index]!.first, occurrences[index]!.last + 1);
    ranked.push({ ...locate(text, words, span), score: sigmoid(logits[phrase]!) });
  }
  return ranked;
}

export async function trainedExtractor(stored: StoredHead<z.infer<typeof settings>>, encoder: Encoder) {
  const encode = await wordEncoder(encoder);
  const { width } = encoder.engine;
  const head = new Head(width, stored.array("parameters", Head.size(width)));
  const [mean, scale] = [stored.array("mean", width), stored.array("scale", width)];
  return extractorOf(stored.settings, async (source, { context, signal }) => {
    const candidates = candidatesOf(source);
    const states = standardise(await encode(candidates.words, signal), mean, scale);
    return rankPhrases(candidates, new Pass(head, candidates, states).score(featuresOf(candidates, context)));
  });
}

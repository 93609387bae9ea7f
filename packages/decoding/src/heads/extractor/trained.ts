// A trained extractor: its file, and the ranking that it gives.
import { z } from "zod";
import type { CheckpointOptions } from "../../checkpoint/types.js";
import type { EngineOptions } from "../../runtime/engine.js";
import { findBaseModel } from "../base-model.js";
import { type HeadFormat, readHead } from "../head-file.js";
import { type Candidates, candidatesOf } from "./candidates.js";
import { CUT_OFF_SETTINGS, type CutOff, type ExtractedPhrase, type Extractor, extractorOf } from "./extractor.js";
import { featuresOf } from "./features.js";
import { Head, Pass, sigmoid } from "./head.js";
import { WordEncoder } from "./word-encoder.js";
import { locate } from "./words.js";

/** Its arrays are `parameters`, and the `mean` and `scale` of the encoder's states. */
export const EXTRACTOR_FORMAT: HeadFormat<{ contextField?: string; revision?: string; cutOff: CutOff }> = {
  kind: "extractor",
  version: 1,
  settings: z.object({
    contextField: z.string().optional(),
    revision: z.string().optional(),
    cutOff: z.object(CUT_OFF_SETTINGS).partial(),
  }),
};

export type Scaling = Readonly<Record<"mean" | "scale", Float32Array>>;

/** In place. An encoder's dimensions differ a hundredfold in size, and the optimiser steps equally in all. */
export function standardise(states: Float32Array, { mean, scale }: Scaling): Float32Array {
  for (let at = 0; at < states.length; at += mean.length) {
    for (let i = 0; i < mean.length; i++) states[at + i] = (states[at + i]! - mean[i]!) * scale[i]!;
  }
  return states;
}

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

export async function loadTrained(
  file: string,
  model: string | undefined,
  options: EngineOptions & CheckpointOptions,
): Promise<Extractor> {
  const stored = await readHead(file, EXTRACTOR_FORMAT);
  const { contextField, cutOff } = stored.settings;
  const checkpoint = await findBaseModel(file, stored, model, options);
  const encoder = await WordEncoder.load(checkpoint, { kind: "hidden" }, options);
  try {
    const { width } = encoder;
    const head = new Head(width, stored.array("parameters", Head.size(width)));
    const scaling = { mean: stored.array("mean", width), scale: stored.array("scale", width) };
    return extractorOf({
      contextField,
      cutOff,
      async rank(source, { context, signal }) {
        const candidates = candidatesOf(source);
        const states = standardise(await encoder.encode(candidates.words, signal), scaling);
        return rankPhrases(candidates, new Pass(head, candidates, states).score(featuresOf(candidates, context)));
      },
      dispose: () => encoder.dispose(),
    });
  } catch (error) {
    await encoder.dispose();
    throw error;
  }
}

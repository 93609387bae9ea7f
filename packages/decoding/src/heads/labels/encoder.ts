// The frozen encoder under a trained guide or tagger, and how a head's file finds it again.
import { z } from "zod";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import type { Checkpoint, CheckpointOptions } from "../../checkpoint/types.js";
import { checkLayer, depthOf } from "../../runtime/embedder.js";
import type { EngineOptions } from "../../runtime/engine.js";
import { loadEncoderEngine } from "../../runtime/load.js";
import { findBaseModel, storedBase } from "../base-model.js";
import type { Head } from "../head-file.js";

export interface SentenceEncoder {
  /** The length of a vector. */
  readonly width: number;
  /** For each sentence, the mean of its tokens' states and then their maximum. */
  encode(sentences: readonly string[], onEncoded?: (count: number) => void): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}

type Loading = EngineOptions & CheckpointOptions;

export interface StoredEncoderOptions extends EngineOptions, CheckpointOptions {
  /** Where the encoder is, if it has moved. */
  readonly model?: string;
}

export const ENCODER_SETTINGS = { layer: z.int().nonnegative(), revision: z.string().optional() };
export type EncoderSettings = z.infer<z.ZodObject<typeof ENCODER_SETTINGS>>;

/** A sentence has shown its role long before this. */
const MOST_TOKENS = 128;
/** Only this many sentences' token states are held at once. */
const BATCH = 64;

function pool(states: Float32Array, width: number): Float32Array {
  const share = width / states.length;
  const pooled = new Float32Array(2 * width).fill(-Infinity, width);
  for (let at = 0; at < states.length; at += width) {
    for (let i = 0; i < width; i++) {
      pooled[i]! += share * states[at + i]!;
      pooled[width + i] = Math.max(pooled[width + i]!, states[at + i]!);
    }
  }
  return pooled;
}

async function open(checkpoint: Checkpoint, layer: number, options: Loading): Promise<SentenceEncoder> {
  const tokenizer = await checkpoint.loadTokenizer();
  const engine = await loadEncoderEngine(checkpoint, { kind: "hidden", layer }, options);
  const maxTokens = Math.min(engine.maxTokens, MOST_TOKENS);
  const tokenize = (sentence: string) => tokenizer.encode(sentence.trim().replace(/\s+/g, " ") || ".", { maxTokens });
  return {
    width: 2 * engine.width,
    async encode(sentences, onEncoded) {
      const vectors: Float32Array[] = [];
      for (let at = 0; at < sentences.length; at += BATCH) {
        const outputs = await engine.run(await Promise.all(sentences.slice(at, at + BATCH).map(tokenize)));
        vectors.push(...outputs.map((states) => pool(states, engine.width)));
        onEncoded?.(vectors.length);
      }
      return vectors;
    },
    dispose: () => engine.dispose(),
  };
}

/** For a head that will be saved as `file`. Without `layer`, the share `depth` of the layers runs. */
export async function openNewEncoder(
  name: string,
  file: string,
  options: Loading & { readonly layer?: number },
  depth: number,
) {
  const checkpoint = await resolveCheckpoint(name, options);
  checkLayer(checkpoint, options.layer);
  const layer = options.layer ?? Math.ceil(depth * depthOf(checkpoint));
  const encoder = await open(checkpoint, layer, options);
  try {
    return { encoder, base: await storedBase(checkpoint, file), settings: { layer, revision: options.revision } };
  } catch (error) {
    await encoder.dispose();
    throw error;
  }
}

/** The encoder on which the head in `file` was trained. */
export async function openStoredEncoder(
  file: string,
  head: Head<EncoderSettings>,
  { model, ...options }: StoredEncoderOptions,
): Promise<SentenceEncoder> {
  return open(await findBaseModel(file, head, model, options), head.settings.layer, options);
}

// A frozen encoder with its tokenizer. Embedders, guides, taggers and extractors are all built on one.
import type { Checkpoint, JsonObject, Tokenizer } from "../checkpoint/types.js";
import { architectureFor } from "../models/architectures/index.js";
import type { EncoderHead } from "../models/model.js";
import type { EncoderEngine, EngineLoading } from "./engine.js";
import { loadEncoderEngine } from "./load.js";

export interface Encoder {
  readonly checkpoint: Checkpoint;
  readonly tokenizer: Tokenizer;
  readonly engine: EncoderEngine;
}

/** Loads an encoder and returns what `make` builds on it, which then owns it. If `make` throws, the encoder is freed. */
export async function buildOnEncoder<T extends object>(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: EngineLoading,
  make: (encoder: Encoder) => T | Promise<T>,
) {
  // An unsupported model is refused first, and a bad tokenizer before any weights are fetched.
  architectureFor(checkpoint, head.kind);
  const tokenizer = await checkpoint.loadTokenizer();
  const engine = await loadEncoderEngine(checkpoint, head, options);
  const dispose = () => engine.dispose();
  try {
    return { ...(await make({ checkpoint, tokenizer, engine })), dispose, [Symbol.asyncDispose]: dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}

/** NaN for a model that is no encoder, which loading then refuses. */
export const depthOf = ({ config }: Checkpoint) =>
  Number(config.num_hidden_layers ?? config.n_layers ?? config.encoder_layers);

/** The name of each of a classifier's outputs. */
export const labelsOf = ({ checkpoint, engine }: Encoder): string[] =>
  Array.from({ length: engine.width }, (_, id) =>
    String((checkpoint.config.id2label as JsonObject)?.[id] ?? `LABEL_${id}`),
  );

/** An NLI checkpoint has such a label. */
export const isEntailment = (label: unknown): boolean => /^entail/i.test(String(label));

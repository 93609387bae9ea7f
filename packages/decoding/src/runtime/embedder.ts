// An encoder's hidden states: a vector for each token, which BERTScore compares, or one for a whole text.
import { SteerbeamError } from "@steerbeam/core-native";
import type { TokenEmbedder } from "@steerbeam/metrics";
import { bertScoreModel } from "@steerbeam/metrics/bertscore-models";
import { resolveCheckpoint } from "../checkpoint/index.js";
import type { Checkpoint, JsonObject } from "../checkpoint/types.js";
import type { Precision } from "../models/model.js";
import { settings, wholeNumber } from "../validate.js";
import { loadEncoderEngine } from "./load.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "./load-options.js";
import { readSentenceRecipe } from "./pooling.js";

export interface EmbedderOptions extends LoadOptions {
  /** Default `fp32`, since scores are compared across machines. */
  readonly precision?: Precision;
  /** How many layers to run. Default: as many as BERTScore's authors chose for the model, or else all. */
  readonly layer?: number;
}

export interface Embedder extends TokenEmbedder, AsyncDisposable {
  /** The length of a vector. */
  readonly width: number;
  /**
   * A vector of length 1 for each text, pooled as the checkpoint's sentence-transformers settings say, or else the mean
   * of its tokens. A text over the model's limit is cut.
   */
  embed(texts: readonly string[]): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}

const SCHEMA = settings({ ...LOAD_SETTINGS, layer: wholeNumber(0, 1024) }).partial();

/** Its vocabulary spells a word differently after a space, and BERTScore gives the first word that spelling too. */
const takesLeadingSpace = (config: JsonObject) => config.model_type === "roberta";

/** NaN for a model that is no encoder, which loading then refuses. */
export const depthOf = ({ config }: Checkpoint) =>
  Number(config.num_hidden_layers ?? config.n_layers ?? config.encoder_layers);

export function checkLayer(checkpoint: Checkpoint, layer: number | undefined): void {
  if (layer === undefined || !(layer > depthOf(checkpoint))) return;
  const message = `\`layer\` must be at most ${depthOf(checkpoint)} for ${checkpoint.name}, but is ${layer}.`;
  throw new SteerbeamError("INVALID_OPTION", message);
}

function checkList(list: unknown, isEntry: (entry: unknown) => boolean, message: string): void {
  if (!Array.isArray(list) || ![...list].every(isEntry)) throw new SteerbeamError("INVALID_SOURCE", message);
}

const isText = (value: unknown) => typeof value === "string";

/** Loads an encoder such as BERT or RoBERTa, by hub name or from a folder. */
export async function loadEmbedder(name: string, options: EmbedderOptions = {}): Promise<Embedder> {
  const loading = { ...resolveLoadOptions(name, options, SCHEMA), precision: options.precision ?? "fp32" };
  const checkpoint = await resolveCheckpoint(name, loading);
  checkLayer(checkpoint, options.layer);
  const layer = options.layer ?? bertScoreModel(name)?.layer ?? depthOf(checkpoint);
  const [tokenizer, recipe] = await Promise.all([checkpoint.loadTokenizer(), readSentenceRecipe(checkpoint)]);
  const head = { kind: "hidden", layer: Number.isNaN(layer) ? undefined : layer } as const;
  const engine = await loadEncoderEngine(checkpoint, head, loading);
  const maxTokens = Math.min(engine.maxTokens, tokenizer.maxLength ?? Infinity);
  const prefix = takesLeadingSpace(checkpoint.config) ? " " : "";
  const dispose = () => engine.dispose();
  return {
    name,
    layer,
    precision: loading.precision,
    width: engine.width,
    async tokenize(text) {
      checkList([text], isText, "tokenize() takes a string.");
      return tokenizer.encode(text === "" ? "" : prefix + text, { maxTokens });
    },
    async embedTokens(sequences) {
      const fits = (ids: unknown) => ids instanceof Int32Array && ids.length > 0 && ids.length <= engine.maxTokens;
      checkList(sequences, fits, "embedTokens() takes a list of the ids that tokenize() gives.");
      return engine.run(sequences.map((ids) => ({ ids, typeIds: new Int32Array(ids.length) })));
    },
    async embed(texts) {
      checkList(texts, isText, "embed() takes a list of strings.");
      const limit = { maxTokens: Math.min(engine.maxTokens, recipe.maxTokens ?? maxTokens) };
      const vectors: Float32Array[] = [];
      // One at a time, so that only the pooled vectors pile up.
      for (const text of texts) {
        const [states] = await engine.run([await tokenizer.encode(recipe.prepare(text), limit)]);
        vectors.push(recipe.pool(states!, engine.width));
      }
      return vectors;
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  };
}

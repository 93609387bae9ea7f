// An encoder's hidden states: a vector for each token, which BERTScore compares, or one for a whole text.
import { SteerbeamError } from "@steerbeam/core-native";
import type { TokenEmbedder } from "@steerbeam/metrics";
import { bertScoreModel } from "@steerbeam/metrics/bertscore-models";
import { resolveCheckpoint } from "../checkpoint/index.js";
import type { Precision } from "../models/model.js";
import { settings, wholeNumber } from "../validate.js";
import { buildOnEncoder, depthOf } from "./encoder.js";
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

function checkList(list: unknown, isEntry: (entry: unknown) => boolean, message: string): void {
  if (!Array.isArray(list) || ![...list].every(isEntry)) throw new SteerbeamError("INVALID_SOURCE", message);
}

const isText = (value: unknown) => typeof value === "string";

/** Loads an encoder such as BERT or RoBERTa, by hub name or from a folder. */
export async function loadEmbedder(name: string, options: EmbedderOptions = {}): Promise<Embedder> {
  const loading = { ...resolveLoadOptions(name, options, SCHEMA), precision: options.precision ?? "fp32" };
  const checkpoint = await resolveCheckpoint(name, loading);
  const layer = options.layer ?? bertScoreModel(name)?.layer ?? depthOf(checkpoint);
  const recipe = await readSentenceRecipe(checkpoint);
  // RoBERTa spells a word differently after a space, and BERTScore gives the first word that spelling too.
  const prefix = checkpoint.config.model_type === "roberta" ? " " : "";
  return buildOnEncoder(checkpoint, { kind: "hidden", layer }, loading, ({ tokenizer, engine }) => {
    const maxTokens = Math.min(engine.maxTokens, tokenizer.maxLength ?? Infinity);
    return {
      name,
      layer,
      precision: loading.precision,
      width: engine.width,
      async tokenize(text: string) {
        checkList([text], isText, "tokenize() takes a string.");
        return tokenizer.encode(text === "" ? "" : prefix + text, { maxTokens });
      },
      async embedTokens(sequences: readonly Int32Array[]) {
        const fits = (ids: unknown) => ids instanceof Int32Array && ids.length > 0 && ids.length <= engine.maxTokens;
        checkList(sequences, fits, "embedTokens() takes a list of the ids that tokenize() gives.");
        return engine.run(sequences.map((ids) => ({ ids, typeIds: new Int32Array(ids.length) })));
      },
      async embed(texts: readonly string[]) {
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
    };
  });
}

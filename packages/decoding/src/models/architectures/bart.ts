// BART (Lewis et al., 2020): an encoder and a decoder with a norm after each sublayer, and learned positions.

import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { dropRows } from "../../checkpoint/weights/tensor.js";
import { activation, evenHeads, labelCount, labelFields, only, parseConfig, size } from "../config.js";
import { embed, Layers, outputLayer, outputNames, pick } from "../layers.js";
import type { Architecture, ConfigSource, GeneratorModel } from "../model.js";
import type { Heads, Operation, RowIndex } from "../operations.js";
import type { Parameters } from "../parameters.js";

export const bartFields = {
  vocab_size: size,
  d_model: size,
  max_position_embeddings: size.default(1024),
  encoder_layers: size,
  encoder_attention_heads: size,
  encoder_ffn_dim: size,
  decoder_layers: size,
  decoder_attention_heads: size,
  decoder_ffn_dim: size,
  activation_function: activation.prefault("gelu"),
  scale_embedding: z.boolean().default(false),
  tie_word_embeddings: z.boolean().default(true),
};

/** With these, early configs described mBART and Pegasus under BART's name. */
export const normAfter = { normalize_before: only(false), add_final_layer_norm: only(false) };

const Config = z.object({
  ...bartFields,
  ...normAfter,
  static_position_embeddings: only(false),
  normalize_embedding: only(true),
});
const HeadConfig = z.object({
  ...labelFields,
  eos_token_id: z.int().default(2),
  decoder_start_token_id: z.int().default(2),
});

export type Side = "encoder" | "decoder";
type Settings = z.infer<z.ZodObject<typeof bartFields>> & { readonly heads: Record<Side, Heads> };

export function withHeads<T extends Omit<Settings, "heads">>(source: ConfigSource, config: T): T & Settings {
  const heads = (side: Side) =>
    evenHeads(source, `${side}_attention_heads`, config[`${side}_attention_heads`], config.d_model);
  return { ...config, heads: { encoder: heads("encoder"), decoder: heads("decoder") } };
}

/** The layers of BART and its kin, which differ in their embeddings and in where the norms are. */
export class BartBody {
  readonly layers: Layers;

  constructor(
    private readonly parameters: Parameters,
    private readonly config: Settings,
    private readonly norms: "after" | "before" = "after",
  ) {
    this.layers = new Layers(parameters, {
      norm: "layer",
      epsilon: 1e-5,
      bias: true,
      needs: norms === "before" ? "wide-input" : "int8",
    });
  }

  tokens(names: readonly string[], vocabularySize: number, index: RowIndex = "tokens") {
    const { d_model, scale_embedding } = this.config;
    const table = this.parameters.get(names, [vocabularySize, d_model]);
    return { table, index, scale: scale_embedding ? Math.sqrt(d_model) : undefined };
  }

  /** The encoder, or with `source` the decoder: over the token tree, or over a whole text. */
  stack(input: Operation, source?: Operation, over: "tree" | "text" = "text"): Operation {
    const { layers, config } = this;
    const side = source ? "decoder" : "encoder";
    const before = this.norms === "before";
    let x = input;
    const sublayer = (norm: string, apply: (input: Operation) => Operation) => {
      x = before ? apply(layers.norm(x, norm)) : layers.norm(apply(x), norm);
    };
    for (let index = 0; index < config[`${side}_layers`]; index++) {
      const at = `${side}.layers.${index}`;
      const attention = (name: string) =>
        ({
          inputs: [`${at}.${name}.q_proj`, `${at}.${name}.k_proj`, `${at}.${name}.v_proj`],
          output: `${at}.${name}.out_proj`,
          heads: config.heads[side],
          residual: x,
        }) as const;
      const self = { ...attention("self_attn"), causal: side === "decoder" };
      sublayer(`${at}.self_attn_layer_norm`, (rows) =>
        layers[over === "tree" ? "treeAttention" : "attention"](rows, self),
      );
      if (source) {
        sublayer(`${at}.encoder_attn_layer_norm`, (rows) =>
          layers.crossAttention(rows, source, attention("encoder_attn")),
        );
      }
      sublayer(`${at}.final_layer_norm`, (rows) =>
        layers.feedForward(rows, {
          inputs: [`${at}.fc1`],
          // The norm after cross-attention leaves a few large values in each row.
          inputNeeds: source && "wide-input",
          output: `${at}.fc2`,
          largeOutput: before,
          width: config[`${side}_ffn_dim`],
          activation: config.activation_function,
          residual: x,
        }),
      );
    }
    return before ? layers.norm(x, `${side}.layer_norm`) : x;
  }

  generator(inputs: Record<Side, Operation>, tiedTo: readonly string[], vocabularySize: number): GeneratorModel {
    const { parameters } = this;
    const { d_model, tie_word_embeddings, max_position_embeddings: positions } = this.config;
    const states = this.stack(inputs.decoder, this.stack(inputs.encoder), "tree");
    const weight = parameters.get(outputNames(tie_word_embeddings, tiedTo), [vocabularySize, d_model]);
    const bias = parameters.has("final_logits_bias")
      ? { ...parameters.get("final_logits_bias", [1, vocabularySize]), shape: [vocabularySize] }
      : undefined;
    return {
      shape: { kind: "encoder-decoder", maxSourceTokens: positions, maxPositions: positions },
      logits: outputLayer(pick(states), weight, bias),
    };
  }
}

/** Where the embeddings that both sides share may be stored. */
export const SHARED = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"];

/** BART's tables of positions begin with two rows that it never uses. */
const UNUSED_POSITIONS = 2;

export function embedding(
  parameters: Parameters,
  body: BartBody,
  config: Settings,
  side: Side,
  index?: RowIndex,
): Operation {
  const shape = [config.max_position_embeddings + UNUSED_POSITIONS, config.d_model];
  const table = dropRows(parameters.get(`${side}.embed_positions.weight`, shape), UNUSED_POSITIONS);
  const tokens = body.tokens([`${side}.embed_tokens.weight`, ...SHARED], config.vocab_size, index);
  return body.layers.norm(embed(tokens, { table, index: "positions" }), `${side}.layernorm_embedding`);
}

export const bart: Architecture = {
  prefix: "model",

  generator(source) {
    const config = withHeads(source, parseConfig(source, Config));
    return (parameters) => {
      const body = new BartBody(parameters, config);
      const input = (side: Side) => embedding(parameters, body, config, side);
      return body.generator({ encoder: input("encoder"), decoder: input("decoder") }, SHARED, config.vocab_size);
    };
  },

  encoder(source, head) {
    if (head.kind !== "sequence") {
      throw new SteerbeamError(
        "UNSUPPORTED_ARCHITECTURE",
        `${source.name} is a BART model, which can classify whole texts only. Choose a BERT or RoBERTa model.`,
      );
    }
    const config = withHeads(source, parseConfig(source, Config));
    const labels = parseConfig(source, HeadConfig);
    return (parameters) => {
      const body = new BartBody(parameters, config);
      // The decoder reads the text again, one token behind, and its state at the text's end is classified.
      const encoded = body.stack(embedding(parameters, body, config, "encoder"));
      const states = body.stack(embedding(parameters, body, config, "decoder", "shiftedTokens"), encoded);
      const pooled = body.layers.head(pick(states), "classification_head.dense", config.d_model, "tanh");
      return {
        output: body.layers.head(pooled, "classification_head.out_proj", labelCount(labels, 3)),
        maxTokens: config.max_position_embeddings,
        pooledToken: labels.eos_token_id,
        startToken: labels.decoder_start_token_id,
      };
    };
  },
};

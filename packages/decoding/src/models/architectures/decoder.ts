// The decoder of Llama (Touvron et al., 2023) and its successors: rotary positions, grouped heads and gated feed-forwards.

import { z } from "zod";
import { activation, parseConfig, size, unsupported } from "../config.js";
import {
  type AttentionOptions,
  embed,
  type FeedForwardOptions,
  Layers,
  outputLayer,
  outputNames,
  pick,
} from "../layers.js";
import type { ConfigSource, GeneratorModel } from "../model.js";
import type { Heads, Rotary } from "../operations.js";
import type { Parameters } from "../parameters.js";
import { readRotary } from "../rotary.js";

const Config = z.object({
  vocab_size: size,
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  max_position_embeddings: size.default(2048),
  hidden_act: activation.prefault("silu"),
  rms_norm_eps: z.number().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
});
export type DecoderConfig = z.infer<typeof Config> & { readonly heads: Heads };

/** How a family differs from Llama. `at` is the name of the layer whose number is `index`. */
export interface Variant {
  /** That of every layer, unless `attention` says otherwise, and the positions that it holds for. */
  readonly rotary?: Rotary & { readonly positions?: number };
  /** Of the attention's products. */
  readonly bias?: boolean;
  readonly gainsLessOne?: boolean;
  readonly embeddingScale?: number;
  readonly feedForwardNorm?: string;
  attention?(at: string, index: number): Partial<AttentionOptions>;
  feedForward?(at: string): Partial<FeedForwardOptions>;
}

export function readDecoder(source: ConfigSource): DecoderConfig {
  const config = parseConfig(source, Config);
  const count = config.num_attention_heads;
  const [keyCount, headSize] = [config.num_key_value_heads ?? count, config.head_dim ?? config.hidden_size / count];
  if (count % keyCount !== 0) throw unsupported(source, ["num_key_value_heads"], `it must divide ${count}`);
  if (headSize % 2 !== 0) {
    throw unsupported(source, [config.head_dim ? "head_dim" : "num_attention_heads"], "a head's size must be even");
  }
  return { ...config, heads: { count, keyCount, size: headSize, scale: headSize ** -0.5, largeScores: true } };
}

export const headOf = (config: DecoderConfig) => ({
  size: config.heads.size,
  positions: config.max_position_embeddings,
});

export function decoder(source: ConfigSource, variant: Variant): (parameters: Parameters) => GeneratorModel {
  const config = readDecoder(source);
  const { rotary = readRotary(source, headOf(config)), bias = false, gainsLessOne } = variant;
  const positions = rotary.positions ?? config.max_position_embeddings;
  return (parameters) => {
    const epsilon = config.rms_norm_eps;
    const layers = new Layers(parameters, { norm: "rms", epsilon, gainsLessOne, bias, needs: "wide-input" });
    const vocabulary = [config.vocab_size, config.hidden_size];
    const table = parameters.get(["embed_tokens.weight", "lm_head.weight"], vocabulary);
    let x = embed({ table, index: "tokens", scale: variant.embeddingScale });
    for (let index = 0; index < config.num_hidden_layers; index++) {
      const at = `layers.${index}`;
      const { window = positions, ...attention } = variant.attention?.(at, index) ?? {};
      x = layers.treeAttention(layers.norm(x, `${at}.input_layernorm`), {
        inputs: [`${at}.self_attn.q_proj`, `${at}.self_attn.k_proj`, `${at}.self_attn.v_proj`],
        output: `${at}.self_attn.o_proj`,
        heads: config.heads,
        rotary,
        window: window < positions ? window : undefined,
        residual: x,
        ...attention,
      });
      x = layers.feedForward(layers.norm(x, `${at}.${variant.feedForwardNorm ?? "post_attention_layernorm"}`), {
        inputs: [`${at}.mlp.gate_proj`, `${at}.mlp.up_proj`],
        output: `${at}.mlp.down_proj`,
        bias: false,
        width: config.intermediate_size,
        activation: config.hidden_act,
        residual: x,
        ...variant.feedForward?.(at),
      });
    }
    const weight = parameters.get(outputNames(config.tie_word_embeddings, ["embed_tokens.weight"]), vocabulary);
    return {
      shape: {
        kind: "decoder-only",
        maxSourceTokens: positions,
        maxPositions: positions,
        ...(positions < config.max_position_embeddings && { stretches: true }),
      },
      logits: outputLayer(layers.norm(pick(x), "norm"), weight),
    };
  };
}

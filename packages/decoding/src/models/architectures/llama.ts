// Llama (Touvron et al., 2023) and SmolLM2: a decoder with rotary positions, grouped heads and gated feed-forwards.

import { z } from "zod";
import { activation, only, parseConfig, size, unsupported } from "../config.js";
import { embed, Layers, outputLayer, outputNames, pick } from "../layers.js";
import type { Architecture, ConfigSource, GeneratorModel } from "../model.js";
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

const BiasConfig = z.object({ attention_bias: z.boolean().default(false), mlp_bias: z.boolean().default(false) });

/** Which products have biases. */
interface Biases {
  readonly attentionInputs: boolean;
  readonly attentionOutput: boolean;
  readonly feedForward: boolean;
}

function llamaGenerator(source: ConfigSource, biases: Biases): (parameters: Parameters) => GeneratorModel {
  const config = parseConfig(source, Config);
  const { hidden_size: width, num_attention_heads: count, max_position_embeddings: positions } = config;
  const headSize = config.head_dim ?? width / count;
  const keyCount = config.num_key_value_heads ?? count;
  const heads = { count, keyCount, size: headSize, scale: headSize ** -0.5, largeScores: true };
  if (count % keyCount !== 0) throw unsupported(source, ["num_key_value_heads"], `it must divide ${count}`);
  if (headSize % 2 !== 0) {
    throw unsupported(source, [config.head_dim ? "head_dim" : "num_attention_heads"], "a head's size must be even");
  }
  const rotary = readRotary(source, headSize, positions);
  return (parameters) => {
    const layers = new Layers(parameters, {
      norm: "rms",
      epsilon: config.rms_norm_eps,
      bias: biases.attentionOutput,
      needs: "wide-input",
    });
    const vocabulary = [config.vocab_size, width];
    let x = embed({ table: parameters.get(["embed_tokens.weight", "lm_head.weight"], vocabulary), index: "tokens" });
    for (let index = 0; index < config.num_hidden_layers; index++) {
      const at = `layers.${index}`;
      x = layers.treeAttention(layers.norm(x, `${at}.input_layernorm`), {
        inputs: [`${at}.self_attn.q_proj`, `${at}.self_attn.k_proj`, `${at}.self_attn.v_proj`],
        inputBias: biases.attentionInputs,
        output: `${at}.self_attn.o_proj`,
        heads,
        rotary,
        residual: x,
      });
      x = layers.feedForward(layers.norm(x, `${at}.post_attention_layernorm`), {
        inputs: [`${at}.mlp.gate_proj`, `${at}.mlp.up_proj`],
        output: `${at}.mlp.down_proj`,
        bias: biases.feedForward,
        width: config.intermediate_size,
        activation: config.hidden_act,
        residual: x,
      });
    }
    const weight = parameters.get(outputNames(config.tie_word_embeddings, ["embed_tokens.weight"]), vocabulary);
    return {
      shape: { kind: "decoder-only", maxSourceTokens: positions, maxPositions: positions },
      logits: outputLayer(layers.norm(pick(x), "norm"), weight),
    };
  };
}

export const llama: Architecture = {
  prefix: "model",

  generator(source) {
    const { attention_bias: attention, mlp_bias: feedForward } = parseConfig(source, BiasConfig);
    return llamaGenerator(source, { attentionInputs: attention, attentionOutput: attention, feedForward });
  },
};

const QwenConfig = z.object({
  max_position_embeddings: size,
  use_sliding_window: only(false),
  layer_types: z.array(z.literal("full_attention")).nullish(),
});

/** Qwen2 and Qwen2.5 (Yang et al., 2024): Llama, with biases on the queries, keys and values. */
export const qwen2: Architecture = {
  prefix: "model",

  generator(source) {
    parseConfig(source, QwenConfig);
    return llamaGenerator(source, { attentionInputs: true, attentionOutput: false, feedForward: false });
  },
};

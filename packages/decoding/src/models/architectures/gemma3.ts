// Gemma 3 (Gemma Team, 2025): Llama's decoder with a norm after each sublayer too, and a window in five layers of six.

import { z } from "zod";
import { activation, only, parseConfig, size, withDefaults } from "../config.js";
import type { Architecture } from "../model.js";
import { readRotaryOf } from "../rotary.js";
import { readWindows } from "../windows.js";
import { decoder, headOf, readDecoder } from "./decoder.js";

/** Published configs leave out most of what equals these. */
const DEFAULTS = {
  vocab_size: 262_208,
  hidden_size: 2304,
  intermediate_size: 9216,
  num_hidden_layers: 26,
  num_attention_heads: 8,
  num_key_value_heads: 4,
  head_dim: 256,
  max_position_embeddings: 131_072,
  tie_word_embeddings: true,
};

const Config = z.object({
  hidden_activation: activation.prefault("gelu_pytorch_tanh"),
  attention_bias: z.boolean().default(false),
  query_pre_attn_scalar: z.number().positive().default(256),
  sliding_window: size.default(4096),
  sliding_window_pattern: size.default(6),
  rope_theta: z.number().positive().default(1e6),
  rope_local_base_freq: z.number().positive().default(1e4),
  final_logit_softcapping: z.null().optional(),
  attn_logit_softcapping: z.null().optional(),
  use_bidirectional_attention: only(false),
});

export const gemma3Text: Architecture = {
  prefix: "model",

  generator(given) {
    const source = withDefaults(given, DEFAULTS);
    const [config, common] = [parseConfig(source, Config), readDecoder(source)];
    const slides = (index: number) => (index + 1) % config.sliding_window_pattern !== 0;
    const windowOf = readWindows(source, common.num_hidden_layers, config.sliding_window, slides);
    const head = headOf(common);
    const rotary = readRotaryOf(source, head, "full_attention", { base: config.rope_theta, scaled: true });
    const near = readRotaryOf(source, head, "sliding_attention", { base: config.rope_local_base_freq, scaled: false });
    return decoder(source, {
      rotary,
      bias: config.attention_bias,
      gainsLessOne: true,
      embeddingScale: Math.sqrt(common.hidden_size),
      feedForwardNorm: "pre_feedforward_layernorm",
      attention: (at, index) => ({
        heads: { ...common.heads, scale: config.query_pre_attn_scalar ** -0.5 },
        headNorms: [`${at}.self_attn.q_norm`, `${at}.self_attn.k_norm`],
        outputNorm: `${at}.post_attention_layernorm`,
        ...(windowOf(index) && { window: windowOf(index), rotary: near }),
      }),
      feedForward: (at) => ({
        activation: config.hidden_activation,
        outputNorm: `${at}.post_feedforward_layernorm`,
        largeInput: true,
        largeOutput: true,
      }),
    });
  },
};

const WithImages = z.object({ text_config: z.looseObject({}) });

/** The text of a checkpoint that also reads images. */
export const gemma3: Architecture = {
  prefix: "model",
  generator: (source) => gemma3Text.generator!({ ...source, config: parseConfig(source, WithImages).text_config }),
};

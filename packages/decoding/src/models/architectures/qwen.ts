// Qwen2 and Qwen2.5 (Yang et al., 2024), and Qwen3 (2025): Llama's decoder, whose later layers may have a window.

import { z } from "zod";
import { parseConfig, size, withDefaults } from "../config.js";
import type { Architecture, ConfigSource } from "../model.js";
import { readWindows } from "../windows.js";
import { decoder } from "./decoder.js";

const Config = z.object({
  num_hidden_layers: size,
  max_position_embeddings: size,
  attention_bias: z.boolean().default(false),
  use_sliding_window: z.boolean().nullish(),
  sliding_window: size.nullable().default(4096),
  max_window_layers: z.int().nonnegative().default(28),
});

function readConfig(source: ConfigSource) {
  const config = parseConfig(source, Config);
  const window = config.use_sliding_window ? config.sliding_window : undefined;
  const windowOf = readWindows(source, config.num_hidden_layers, window, (index) => index >= config.max_window_layers);
  return { ...config, windowOf };
}

/** The queries, keys and values have biases. */
export const qwen2: Architecture = {
  prefix: "model",

  generator(source) {
    const { windowOf } = readConfig(source);
    return decoder(source, { attention: (_, index) => ({ inputBias: true, window: windowOf(index) }) });
  },
};

/** Each head of the queries and keys has a norm. */
export const qwen3: Architecture = {
  prefix: "model",

  generator(source) {
    const { windowOf, attention_bias } = readConfig(source);
    return decoder(withDefaults(source, { head_dim: 128 }), {
      bias: attention_bias,
      attention: (at, index) => ({
        headNorms: [`${at}.self_attn.q_norm`, `${at}.self_attn.k_norm`],
        window: windowOf(index),
      }),
    });
  },
};

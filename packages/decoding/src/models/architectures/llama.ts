// Llama and SmolLM2, and two families that change only what a layer attends to.

import { z } from "zod";
import { parseConfig, size, unsupported, withDefaults } from "../config.js";
import type { Architecture } from "../model.js";
import { readWindows } from "../windows.js";
import { decoder, readDecoder } from "./decoder.js";

const Biases = z.object({ attention_bias: z.boolean().default(false), mlp_bias: z.boolean().default(false) });

export const llama: Architecture = {
  prefix: "model",

  generator(source) {
    const { attention_bias, mlp_bias } = parseConfig(source, Biases);
    return decoder(source, { bias: attention_bias, feedForward: () => ({ bias: mlp_bias }) });
  },
};

const MistralConfig = z.object({ sliding_window: size.nullable().default(4096) });

/** Mistral (Jiang et al., 2023): a sliding window in every layer. */
export const mistral: Architecture = {
  prefix: "model",

  generator(given) {
    const source = withDefaults(given, { max_position_embeddings: 131_072, num_key_value_heads: 8 });
    const { sliding_window } = parseConfig(source, MistralConfig);
    const windowOf = readWindows(source, readDecoder(source).num_hidden_layers, sliding_window, () => true);
    return decoder(source, { attention: (_, index) => ({ window: windowOf(index) }) });
  },
};

const SmolConfig = Biases.extend({
  use_sliding_window: z.boolean().default(false),
  sliding_window: size.nullish(),
  // Despite its name, this has 1 for a layer that has positions.
  no_rope_layers: z.array(z.literal([0, 1])).nullish(),
  no_rope_layer_interval: size.default(4),
});

const SMOL = { max_position_embeddings: 32_768, num_key_value_heads: 4, tie_word_embeddings: true, rope_theta: 2e6 };

/** SmolLM3 (Bakouch et al., 2025): some layers have no positions. */
export const smollm3: Architecture = {
  prefix: "model",

  generator(given) {
    const source = withDefaults(given, SMOL);
    const config = parseConfig(source, SmolConfig);
    const [layers, listed] = [readDecoder(source).num_hidden_layers, config.no_rope_layers];
    if (listed && listed.length < layers) throw unsupported(source, ["no_rope_layers"], `expected ${layers} of them`);
    const isBare = (index: number) =>
      listed ? listed[index] === 0 : (index + 1) % config.no_rope_layer_interval === 0;
    const windowOf = readWindows(
      source,
      layers,
      config.sliding_window,
      (at) => config.use_sliding_window && isBare(at),
    );
    return decoder(source, {
      bias: config.attention_bias,
      attention: (_, index) => ({ window: windowOf(index), ...(isBare(index) && { rotary: undefined }) }),
      feedForward: () => ({ bias: config.mlp_bias }),
    });
  },
};

// Qwen2 and Qwen2.5 (Yang et al., 2024): Llama, with biases on the queries, keys and values.

import { z } from "zod";
import { only, parseConfig, size } from "../config.js";
import type { Architecture } from "../model.js";
import { llamaGenerator } from "./llama.js";

const Config = z.object({
  max_position_embeddings: size,
  use_sliding_window: only(false),
  layer_types: z.array(z.literal("full_attention")).nullish(),
});

export const qwen2: Architecture = {
  prefix: "model",

  generator(source) {
    parseConfig(source, Config);
    return llamaGenerator(source, { attentionInputs: true, attentionOutput: false, feedForward: false });
  },
};

// Phi-3 (Abdin et al., 2024) and Phi-4: Llama's decoder with its products stored together, and partial or long rope.

import { z } from "zod";
import { parseConfig, size, withDefaults } from "../config.js";
import type { Architecture } from "../model.js";
import { readRotary } from "../rotary.js";
import { decoder, headOf, readDecoder } from "./decoder.js";

const DEFAULTS = { max_position_embeddings: 4096, original_max_position_embeddings: 4096, rms_norm_eps: 1e-5 };

const Config = z.object({
  sliding_window: size.nullish(),
  // Some early configs say this and mean LongRoPE.
  rope_scaling: z
    .looseObject({ type: z.string().optional() })
    .nullish()
    .transform((scaling) => (scaling?.type === "yarn" ? { ...scaling, rope_type: "longrope" } : scaling)),
});

export const phi3: Architecture = {
  prefix: "model",

  generator(given) {
    const { sliding_window, rope_scaling } = parseConfig(given, Config);
    const source = withDefaults({ ...given, config: { ...given.config, rope_scaling } }, DEFAULTS);
    return decoder(source, {
      rotary: readRotary(source, { ...headOf(readDecoder(source)), partial: true }),
      attention: (at) => ({ inputs: [`${at}.self_attn.qkv_proj`], window: sliding_window ?? undefined }),
      feedForward: (at) => ({ inputs: [`${at}.mlp.gate_up_proj`], gated: true }),
    });
  },
};

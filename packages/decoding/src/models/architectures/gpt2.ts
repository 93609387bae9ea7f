// GPT-2 (Radford et al., 2019): a decoder with a norm before each sublayer, and learned positions.

import { z } from "zod";
import { activation, evenHeads, only, parseConfig, size } from "../config.js";
import { embed, Layers, outputLayer, outputNames, pick } from "../layers.js";
import type { Architecture } from "../model.js";

const Config = z.object({
  vocab_size: size,
  n_embd: size,
  n_layer: size,
  n_head: size,
  n_inner: size.nullish(),
  n_positions: size.default(1024),
  activation_function: activation.prefault("gelu_new"),
  layer_norm_epsilon: z.number().default(1e-5),
  scale_attn_weights: z.boolean().default(true),
  scale_attn_by_inverse_layer_idx: z.boolean().default(false),
  tie_word_embeddings: z.boolean().default(true),
  add_cross_attention: only(false),
});

export const gpt2: Architecture = {
  prefix: "transformer",

  generator(source) {
    const config = parseConfig(source, Config);
    const { n_embd: width, n_positions: positions } = config;
    const heads = evenHeads(source, "n_head", config.n_head, width);
    const scale = config.scale_attn_weights ? heads.scale : 1;
    return (parameters) => {
      const epsilon = config.layer_norm_epsilon;
      const layers = new Layers(parameters, {
        norm: "layer",
        epsilon,
        bias: true,
        transposed: true,
        needs: "wide-input",
      });
      const vocabulary = [config.vocab_size, width];
      let x = embed(
        { table: parameters.get(["wte.weight", "lm_head.weight"], vocabulary), index: "tokens" },
        { table: parameters.get("wpe.weight", [positions, width]), index: "positions" },
      );
      for (let index = 0; index < config.n_layer; index++) {
        const at = `h.${index}`;
        x = layers.treeAttention(layers.norm(x, `${at}.ln_1`), {
          inputs: [`${at}.attn.c_attn`],
          output: `${at}.attn.c_proj`,
          heads: { ...heads, scale: config.scale_attn_by_inverse_layer_idx ? scale / (index + 1) : scale },
          residual: x,
        });
        x = layers.feedForward(layers.norm(x, `${at}.ln_2`), {
          inputs: [`${at}.mlp.c_fc`],
          output: `${at}.mlp.c_proj`,
          width: config.n_inner ?? 4 * width,
          activation: config.activation_function,
          residual: x,
        });
      }
      const weight = parameters.get(outputNames(config.tie_word_embeddings, ["wte.weight"]), vocabulary);
      return {
        shape: { kind: "decoder-only", maxSourceTokens: positions, maxPositions: positions },
        logits: outputLayer(layers.norm(pick(x), "ln_f"), weight),
      };
    };
  },
};

// ModernBERT (Warner et al., 2024): an encoder with a norm before each sublayer, rotary positions, gated feed-forwards,
// and a window in two layers of three.

import { z } from "zod";
import { activation, depthFor, evenHeads, labelCount, labelFields, parseConfig, size, unsupported } from "../config.js";
import { embed, Layers, pick } from "../layers.js";
import type { Architecture } from "../model.js";
import { readRotaryOf } from "../rotary.js";
import { readWindows } from "../windows.js";

const off = z.boolean().default(false);

const Config = z.object({
  ...labelFields,
  vocab_size: size,
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  max_position_embeddings: size.default(8192),
  hidden_activation: activation.prefault("gelu"),
  norm_eps: z.number().default(1e-5),
  norm_bias: off,
  attention_bias: off,
  mlp_bias: off,
  local_attention: size.default(128),
  global_attn_every_n_layers: size.default(3),
  global_rope_theta: z.number().positive().default(160_000),
  local_rope_theta: z.number().positive().default(10_000),
  classifier_pooling: z.enum(["cls", "mean"]).default("cls"),
  classifier_activation: activation.prefault("gelu"),
  classifier_bias: off,
});

export const modernbert: Architecture = {
  prefix: "model",

  encoder(source, head) {
    const config = parseConfig(source, Config);
    const { hidden_size: width, num_hidden_layers: count, max_position_embeddings: positions } = config;
    const heads = evenHeads(source, "num_attention_heads", config.num_attention_heads, width);
    if (heads.size % 2 !== 0) throw unsupported(source, ["num_attention_heads"], "a head's size must be even");
    const depth = depthFor(source, head, count);
    const window = Math.floor(config.local_attention / 2) + 1;
    const windowOf = readWindows(source, count, window, (index) => index % config.global_attn_every_n_layers !== 0);
    const turned = { size: heads.size, positions };
    const far = readRotaryOf(source, turned, "full_attention", { base: config.global_rope_theta, scaled: true });
    const near = readRotaryOf(source, turned, "sliding_attention", { base: config.local_rope_theta, scaled: true });
    return (parameters) => {
      const layers = new Layers(parameters, {
        norm: "layer",
        epsilon: config.norm_eps,
        normBias: config.norm_bias,
        bias: config.attention_bias,
        needs: "wide-input",
      });
      const table = parameters.get("embeddings.tok_embeddings.weight", [config.vocab_size, width]);
      let x = layers.norm(embed({ table, index: "tokens" }), "embeddings.norm");
      for (let index = 0; index < depth; index++) {
        const at = `layers.${index}`;
        x = layers.attention(index === 0 ? x : layers.norm(x, `${at}.attn_norm`), {
          inputs: [`${at}.attn.Wqkv`],
          output: `${at}.attn.Wo`,
          heads,
          window: windowOf(index),
          rotary: windowOf(index) ? near : far,
          residual: x,
        });
        x = layers.feedForward(layers.norm(x, `${at}.mlp_norm`), {
          inputs: [`${at}.mlp.Wi`],
          gated: true,
          output: `${at}.mlp.Wo`,
          largeOutput: true,
          bias: config.mlp_bias,
          width: config.intermediate_size,
          activation: config.hidden_activation,
          residual: x,
        });
      }
      if (depth === count) x = layers.norm(x, "final_norm");
      if (head.kind === "sequence")
        x = config.classifier_pooling === "cls" ? pick(x) : { kind: "mean", width, input: x };
      if (head.kind !== "hidden") {
        x = layers.head(x, "head.dense", width, config.classifier_activation, config.classifier_bias);
        x = layers.head(layers.norm(x, "head.norm"), "classifier", labelCount(config), undefined, true);
      }
      return { output: x, maxTokens: positions };
    };
  },
};

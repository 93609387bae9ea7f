// DistilBERT (Sanh et al., 2019): BERT under other names, with no token types.

import { z } from "zod";
import { activation, depthFor, evenHeads, labelCount, labelFields, parseConfig, size } from "../config.js";
import { embed, Layers, pick } from "../layers.js";
import type { Architecture } from "../model.js";

// `sinusoidal_pos_embds` only chose the first values of the position table, which is stored either way.
const Config = z.object({
  ...labelFields,
  vocab_size: size,
  dim: size,
  hidden_dim: size,
  n_layers: size,
  n_heads: size,
  max_position_embeddings: size.default(512),
  activation: activation.prefault("gelu"),
});

export const distilbert: Architecture = {
  prefix: "distilbert",

  encoder(source, head) {
    const config = parseConfig(source, Config);
    const { dim: width, max_position_embeddings: maxTokens } = config;
    const heads = evenHeads(source, "n_heads", config.n_heads, width);
    const depth = depthFor(source, head, config.n_layers);
    return (parameters) => {
      const layers = new Layers(parameters, { norm: "layer", epsilon: 1e-12, bias: true });
      let x = embed(
        { table: parameters.get("embeddings.word_embeddings.weight", [config.vocab_size, width]), index: "tokens" },
        { table: parameters.get("embeddings.position_embeddings.weight", [maxTokens, width]), index: "positions" },
      );
      x = layers.norm(x, "embeddings.LayerNorm");
      for (let index = 0; index < depth; index++) {
        const at = `transformer.layer.${index}`;
        x = layers.attention(x, {
          inputs: [`${at}.attention.q_lin`, `${at}.attention.k_lin`, `${at}.attention.v_lin`],
          output: `${at}.attention.out_lin`,
          heads,
          residual: x,
        });
        x = layers.norm(x, `${at}.sa_layer_norm`);
        x = layers.feedForward(x, {
          inputs: [`${at}.ffn.lin1`],
          output: `${at}.ffn.lin2`,
          outputNeeds: "wide-input",
          width: config.hidden_dim,
          activation: config.activation,
          residual: x,
        });
        x = layers.norm(x, `${at}.output_layer_norm`);
      }
      if (head.kind === "sequence") x = layers.head(pick(x), "pre_classifier", width, "relu");
      if (head.kind !== "hidden") x = layers.head(x, "classifier", labelCount(config));
      return { output: x, maxTokens };
    };
  },
};

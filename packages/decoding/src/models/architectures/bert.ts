// BERT (Devlin et al., 2019), and RoBERTa and XLM-RoBERTa, which differ from it in their positions and their head.

import { z } from "zod";
import { activation, depthFor, evenHeads, labelCount, labelFields, only, parseConfig, size } from "../config.js";
import { embed, Layers, pick } from "../layers.js";
import type { Architecture } from "../model.js";
import { dropRows } from "../tensor.js";

const Config = z.object({
  ...labelFields,
  vocab_size: size,
  hidden_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  intermediate_size: size,
  max_position_embeddings: size.default(512),
  type_vocab_size: size.default(2),
  hidden_act: activation.prefault("gelu"),
  layer_norm_eps: z.number().default(1e-12),
  pad_token_id: z.int().nonnegative().nullish(),
  position_embedding_type: only("absolute"),
  is_decoder: only(false),
  add_cross_attention: only(false),
});

interface Variant {
  readonly prefix: string;
  /** The modules of the head for whole texts. */
  readonly pooler: string;
  readonly classifier: string;
  /** The row of the position table that a text's first token takes. */
  firstPosition(config: z.infer<typeof Config>): number;
}

const family = (variant: Variant): Architecture => ({
  prefix: variant.prefix,

  encoder(source, head) {
    const config = parseConfig(source, Config);
    const width = config.hidden_size;
    const heads = evenHeads(source, "num_attention_heads", config.num_attention_heads, width);
    const depth = depthFor(source, head, config.num_hidden_layers);
    return (parameters) => {
      const layers = new Layers(parameters, { norm: "layer", epsilon: config.layer_norm_eps, bias: true });
      const table = (name: string, rows: number) => parameters.get(`embeddings.${name}.weight`, [rows, width]);
      const allPositions = table("position_embeddings", config.max_position_embeddings);
      const positions = dropRows(allPositions, variant.firstPosition(config));
      let x = embed(
        { table: table("word_embeddings", config.vocab_size), index: "tokens" },
        { table: table("token_type_embeddings", config.type_vocab_size), index: "types" },
        { table: positions, index: "positions" },
      );
      x = layers.norm(x, "embeddings.LayerNorm");
      for (let index = 0; index < depth; index++) {
        const at = `encoder.layer.${index}`;
        x = layers.attention(x, {
          inputs: [`${at}.attention.self.query`, `${at}.attention.self.key`, `${at}.attention.self.value`],
          output: `${at}.attention.output.dense`,
          heads,
          residual: x,
        });
        x = layers.norm(x, `${at}.attention.output.LayerNorm`);
        x = layers.feedForward(x, {
          inputs: [`${at}.intermediate.dense`],
          output: `${at}.output.dense`,
          outputNeeds: "wide-input",
          width: config.intermediate_size,
          activation: config.hidden_act,
          residual: x,
        });
        x = layers.norm(x, `${at}.output.LayerNorm`);
      }
      if (head.kind === "tokens") x = layers.head(x, "classifier", labelCount(config));
      if (head.kind === "sequence") {
        x = layers.head(layers.head(pick(x), variant.pooler, width, "tanh"), variant.classifier, labelCount(config));
      }
      return { output: x, maxTokens: positions.shape[0]! };
    };
  },
});

export const bert = family({
  prefix: "bert",
  pooler: "pooler.dense",
  classifier: "classifier",
  firstPosition: () => 0,
});

export const roberta = family({
  prefix: "roberta",
  pooler: "classifier.dense",
  classifier: "classifier.out_proj",
  firstPosition: (config) => (config.pad_token_id ?? 1) + 1,
});

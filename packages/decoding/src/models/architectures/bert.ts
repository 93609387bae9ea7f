// BERT (Devlin et al., 2019) and its variants. RoBERTa and XLM-RoBERTa differ in their positions and their head.
// DistilBERT (Sanh et al., 2019) has other names, and no token types.

import { z } from "zod";
import { dropRows } from "../../checkpoint/weights/tensor.js";
import { activation, depthFor, evenHeads, labelCount, labelFields, only, parseConfig, size } from "../config.js";
import { embed, Layers, pick } from "../layers.js";
import type { Architecture, ConfigSource } from "../model.js";

const commonFields = { ...labelFields, vocab_size: size, max_position_embeddings: size.default(512) };

const BertConfig = z.object({
  ...commonFields,
  hidden_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  intermediate_size: size,
  type_vocab_size: size.default(2),
  hidden_act: activation.prefault("gelu"),
  layer_norm_eps: z.number().default(1e-12),
  pad_token_id: z.int().nonnegative().nullish(),
  position_embedding_type: only("absolute"),
  is_decoder: only(false),
  add_cross_attention: only(false),
});
type Config = z.infer<typeof BertConfig>;

// `sinusoidal_pos_embds` only chose the first values of the position table, which is stored either way.
const DistilConfig = z.object({
  ...commonFields,
  dim: size,
  hidden_dim: size,
  n_layers: size,
  n_heads: size,
  activation: activation.prefault("gelu"),
});

/** Under BERT's names. */
function readDistilConfig(source: ConfigSource): Config {
  const { dim, hidden_dim, n_layers, n_heads, activation, ...common } = parseConfig(source, DistilConfig);
  const sizes = { hidden_size: dim, intermediate_size: hidden_dim, num_hidden_layers: n_layers, type_vocab_size: 0 };
  return { ...common, ...sizes, num_attention_heads: n_heads, hidden_act: activation, layer_norm_eps: 1e-12 };
}

const BERT = {
  prefix: "bert",
  readConfig: (source: ConfigSource) => parseConfig(source, BertConfig),
  headsField: "num_attention_heads",
  /** The row of the position table that a text's first token takes. */
  firstPosition: (_: Config) => 0,
  layer: "encoder.layer",
  queryKeyValue: ["attention.self.query", "attention.self.key", "attention.self.value"],
  attention: { output: "attention.output.dense", norm: "attention.output.LayerNorm" },
  feedForward: { input: "intermediate.dense", output: "output.dense", norm: "output.LayerNorm" },
  /** The head for whole texts. */
  textHead: { pooler: "pooler.dense", activation: "tanh" as "tanh" | "relu", classifier: "classifier" },
};

const family = ({ layer, queryKeyValue, attention, feedForward, textHead, ...variant }: typeof BERT): Architecture => ({
  prefix: variant.prefix,

  encoder(source, head) {
    const config = variant.readConfig(source);
    const { hidden_size: width, type_vocab_size: types } = config;
    const heads = evenHeads(source, variant.headsField, config.num_attention_heads, width);
    const depth = depthFor(source, head, config.num_hidden_layers);
    return (parameters) => {
      const layers = new Layers(parameters, { norm: "layer", epsilon: config.layer_norm_eps, bias: true });
      const table = (name: string, rows: number) => parameters.get(`embeddings.${name}.weight`, [rows, width]);
      const allPositions = table("position_embeddings", config.max_position_embeddings);
      const positions = dropRows(allPositions, variant.firstPosition(config));
      let x = embed(
        { table: table("word_embeddings", config.vocab_size), index: "tokens" },
        ...(types > 0 ? [{ table: table("token_type_embeddings", types), index: "types" } as const] : []),
        { table: positions, index: "positions" },
      );
      x = layers.norm(x, "embeddings.LayerNorm");
      for (let index = 0; index < depth; index++) {
        const at = (name: string) => `${layer}.${index}.${name}`;
        const inputs = queryKeyValue.map(at) as [string, string, string];
        x = layers.attention(x, { inputs, output: at(attention.output), heads, residual: x });
        x = layers.norm(x, at(attention.norm));
        x = layers.feedForward(x, {
          inputs: [at(feedForward.input)],
          output: at(feedForward.output),
          outputNeeds: "wide-input",
          width: config.intermediate_size,
          activation: config.hidden_act,
          residual: x,
        });
        x = layers.norm(x, at(feedForward.norm));
      }
      if (head.kind === "tokens") x = layers.head(x, "classifier", labelCount(config));
      if (head.kind === "sequence") {
        const pooled = layers.head(pick(x), textHead.pooler, width, textHead.activation);
        x = layers.head(pooled, textHead.classifier, labelCount(config));
      }
      return { output: x, maxTokens: positions.shape[0]! };
    };
  },
});

export const bert = family(BERT);

export const roberta = family({
  ...BERT,
  prefix: "roberta",
  firstPosition: (config) => (config.pad_token_id ?? 1) + 1,
  textHead: { pooler: "classifier.dense", activation: "tanh", classifier: "classifier.out_proj" },
});

export const distilbert = family({
  ...BERT,
  prefix: "distilbert",
  readConfig: readDistilConfig,
  headsField: "n_heads",
  layer: "transformer.layer",
  queryKeyValue: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
  attention: { output: "attention.out_lin", norm: "sa_layer_norm" },
  feedForward: { input: "ffn.lin1", output: "ffn.lin2", norm: "output_layer_norm" },
  textHead: { pooler: "pre_classifier", activation: "relu", classifier: "classifier" },
});

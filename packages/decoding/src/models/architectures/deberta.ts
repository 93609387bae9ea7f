// DeBERTa-v2 (He et al., 2021), which DeBERTa-v3 checkpoints also use: BERT's layers, with disentangled attention.

import { z } from "zod";
import {
  activation,
  depthFor,
  evenHeads,
  labelCount,
  labelFields,
  only,
  parseConfig,
  size,
  unsupported,
} from "../config.js";
import { type Module, normalised, projected } from "../constants.js";
import { embed, Layers, pick } from "../layers.js";
import type { Architecture, ConfigSource } from "../model.js";
import type { Operation, RelativePositions } from "../operations.js";
import type { Parameters } from "../parameters.js";

/** Names joined by "|". */
const names = z.string().transform((text) => text.split("|").map((name) => name.trim().toLowerCase()));

const Config = z.object({
  ...labelFields,
  vocab_size: size,
  hidden_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  intermediate_size: size,
  hidden_act: activation.prefault("gelu"),
  pooler_hidden_act: activation.prefault("gelu"),
  layer_norm_eps: z.number().default(1e-7),
  type_vocab_size: z.int().nonnegative().default(0),
  // A bucket is tabulated for every distance up to it.
  max_position_embeddings: size.max(65_536).default(512),
  position_biased_input: z.boolean().default(true),
  relative_attention: z.literal(true),
  pos_att_type: z
    .union([names, z.array(z.string())], 'it must name "c2p" and "p2c"')
    .refine((terms) => terms.includes("c2p") && terms.includes("p2c"), 'it must name "c2p" and "p2c"'),
  // For both, a value below 1 means that it is not set.
  max_relative_positions: z.int().default(-1),
  position_buckets: z.int().default(-1),
  norm_rel_ebd: names.prefault("none"),
  share_att_key: z.boolean().default(false),
  conv_kernel_size: only(0),
  attention_head_size: size.nullish(),
  embedding_size: size.nullish(),
  pooler_hidden_size: size.nullish(),
});
type Config = z.infer<typeof Config>;

function readConfig(source: ConfigSource): Config {
  const config = parseConfig(source, Config);
  const { hidden_size: width, num_attention_heads: heads } = config;
  const usual = { attention_head_size: width / heads, embedding_size: width, pooler_hidden_size: width };
  for (const field of Object.keys(usual) as (keyof typeof usual)[]) {
    if ((config[field] ?? usual[field]) !== usual[field])
      throw unsupported(source, [field], `expected ${usual[field]}`);
  }
  return config;
}

/** Distances up to `exact` have a bucket each, and those beyond share wider ones. Rounds where transformers does. */
function bucketOf(distance: number, exact: number, farthest: number): number {
  if (distance <= exact) return distance;
  const f = Math.fround;
  const share = f(f(Math.log(f(distance / exact))) / f(Math.log(f(farthest / exact))));
  return exact + Math.ceil(f(share * (exact - 1)));
}

/** The number of relative embeddings, and the one for each offset of a key from its query. */
function bucketsOf(source: ConfigSource, config: Config): { count: number; buckets: Int32Array } {
  const { max_position_embeddings: tokens, max_relative_positions: relative, position_buckets: shared } = config;
  const limit = relative > 0 ? relative : tokens;
  const [span, exact] = shared > 0 ? [shared, Math.floor(shared / 2)] : [limit, Infinity];
  const reach = tokens - 1;
  if (reach > exact && (exact === 0 || limit - 1 <= exact)) {
    throw unsupported(source, ["position_buckets"], `it must be from 2 to ${2 * limit - 3}`);
  }
  const buckets = Int32Array.from({ length: 2 * reach + 1 }, (_, column) => {
    const bucket = Math.sign(reach - column) * bucketOf(Math.abs(reach - column), exact, limit - 1);
    return Math.min(Math.max(span + bucket, 0), 2 * span - 1);
  });
  return { count: 2 * span, buckets };
}

/** Every layer projects the same relative embeddings, with the modules under `attention`. */
function positionsOf(
  parameters: Parameters,
  config: Config,
  { count, buckets }: ReturnType<typeof bucketsOf>,
  attention: string,
): RelativePositions {
  const width = config.hidden_size;
  const module = (name: string, shape: number[]): Module => [
    parameters.get(`${name}.weight`, shape),
    parameters.get(`${name}.bias`, [width]),
  ];
  const stored = parameters.get("encoder.rel_embeddings.weight", [count, width]);
  const embeddings = config.norm_rel_ebd.includes("layer_norm")
    ? normalised(stored, module("encoder.LayerNorm", [width]), config.layer_norm_eps)
    : stored;
  const through = (name: string) =>
    projected(embeddings, module(`${attention}.${config.share_att_key ? "" : "pos_"}${name}`, [width, width]));
  return { keys: through("key_proj"), queries: through("query_proj"), buckets };
}

function embeddingsOf(parameters: Parameters, config: Config): Operation {
  const { hidden_size: width, type_vocab_size: types, max_position_embeddings: tokens } = config;
  const table = (name: string, rows: number) => parameters.get(`embeddings.${name}_embeddings.weight`, [rows, width]);
  return embed(
    { table: table("word", config.vocab_size), index: "tokens" },
    ...(config.position_biased_input ? [{ table: table("position", tokens), index: "positions" } as const] : []),
    ...(types > 0 ? [{ table: table("token_type", types), index: "types" } as const] : []),
  );
}

export const deberta: Architecture = {
  prefix: "deberta",

  encoder(source, head) {
    const config = readConfig(source);
    const even = evenHeads(source, "num_attention_heads", config.num_attention_heads, config.hidden_size);
    // A score is the sum of three products.
    const heads = { ...even, scale: (3 * even.size) ** -0.5 };
    const buckets = bucketsOf(source, config);
    const depth = depthFor(source, head, config.num_hidden_layers);
    return (parameters) => {
      const layers = new Layers(parameters, { norm: "layer", epsilon: config.layer_norm_eps, bias: true });
      let x = layers.norm(embeddingsOf(parameters, config), "embeddings.LayerNorm");
      for (let index = 0; index < depth; index++) {
        const at = `encoder.layer.${index}`;
        const self = `${at}.attention.self`;
        x = layers.attention(x, {
          inputs: [`${self}.query_proj`, `${self}.key_proj`, `${self}.value_proj`],
          output: `${at}.attention.output.dense`,
          heads,
          positions: positionsOf(parameters, config, buckets, self),
          residual: x,
        });
        // After the last attention, a text's label depends on its first row alone.
        if (head.kind === "sequence" && index === depth - 1) x = pick(x);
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
      if (head.kind === "sequence") x = layers.head(x, "pooler.dense", config.hidden_size, config.pooler_hidden_act);
      if (head.kind !== "hidden") x = layers.head(x, "classifier", labelCount(config));
      return { output: x, maxTokens: config.max_position_embeddings };
    };
  },
};

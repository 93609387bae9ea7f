// T5 (Raffel et al., 2020) and Flan-T5: a norm before each sublayer, no biases, and positions as a bias on attention.

import { z } from "zod";
import { type Tensor, tabulate } from "../../checkpoint/weights/tensor.js";
import { activation, parseConfig, size, withDefaults } from "../config.js";
import { embed, Layers, outputLayer, outputNames, pick } from "../layers.js";
import type { Architecture } from "../model.js";
import type { Activation, Operation } from "../operations.js";
import type { Parameters } from "../parameters.js";
import { SHARED, type Side } from "./bart.js";

const ACTIVATIONS = {
  relu: "relu",
  gelu: "gelu",
  silu: "silu",
  "gated-relu": "relu",
  "gated-gelu": "gelu-tanh",
  "gated-silu": "silu",
} as const satisfies Record<string, Activation>;

/** Any length would run, but the encoder's time grows with its square. */
const LONGEST_SOURCE = 8192;

const Config = z.object({
  vocab_size: size,
  d_model: size,
  d_kv: size,
  d_ff: size,
  num_heads: size,
  num_layers: size,
  num_decoder_layers: size.nullish(),
  relative_attention_num_buckets: size.default(32),
  // The bias is tabulated for every distance up to it.
  relative_attention_max_distance: size.max(65_536).default(128),
  layer_norm_epsilon: z.number().default(1e-6),
  feed_forward_proj: z.enum(Object.keys(ACTIVATIONS) as (keyof typeof ACTIVATIONS)[]).default("relu"),
  dense_act_fn: activation.optional(),
  tie_word_embeddings: z.boolean().default(true),
  // transformers 5 saves every T5 as tied, and keeps here what that setting used to decide.
  scale_decoder_outputs: z.boolean().optional(),
  // Positions are relative, so this is the length that the model was trained on, not a size.
  n_positions: size.default(512),
});
type Config = z.infer<typeof Config>;

/** Near keys have a bucket each, and far ones share buckets that widen. Rounds to 32 bits where transformers does. */
function bucketOf(distance: number, buckets: number, reach: number): number {
  const exact = Math.floor(buckets / 2);
  if (distance < exact) return distance;
  const f = Math.fround;
  const share = f(f(Math.log(f(distance / exact))) / f(Math.log(reach / exact)));
  return Math.min(exact + Math.floor(f(share * (buckets - exact))), buckets - 1);
}

function relativeBias(parameters: Parameters, config: Config, side: Side): Tensor {
  const { num_heads: heads, relative_attention_num_buckets: buckets, relative_attention_max_distance: reach } = config;
  const name = `${side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight`;
  const stored = parameters.get(name, [buckets, heads]);
  const half = Math.floor(buckets / 2);
  const bucket = (offset: number) =>
    side === "decoder"
      ? bucketOf(Math.max(-offset, 0), buckets, reach)
      : bucketOf(Math.abs(offset), half, reach) + (offset > 0 ? half : 0);
  return {
    shape: [heads, 2 * reach + 1],
    async read() {
      const values = await stored.read();
      return tabulate(heads, 2 * reach + 1, (head, column) => values[bucket(column - reach) * heads + head]!).read();
    },
  };
}

/** The encoder, or with `source` the decoder, up to its last norm. */
function stack(parameters: Parameters, layers: Layers, config: Config, source?: Operation): Operation {
  const side = source ? "decoder" : "encoder";
  const heads = { count: config.num_heads, keyCount: config.num_heads, size: config.d_kv, scale: 1 };
  const bias = relativeBias(parameters, config, side);
  const table = parameters.get([`${side}.embed_tokens.weight`, ...SHARED], [config.vocab_size, config.d_model]);
  let x = embed({ table, index: "tokens" });
  const attention = (at: string) =>
    ({ inputs: [`${at}.q`, `${at}.k`, `${at}.v`], output: `${at}.o`, heads, residual: x }) as const;
  const depth = (source && config.num_decoder_layers) ?? config.num_layers;
  for (let index = 0; index < depth; index++) {
    const at = `${side}.block.${index}.layer`;
    const self = { ...attention(`${at}.0.SelfAttention`), relativeBias: bias };
    x = layers[source ? "treeAttention" : "attention"](layers.norm(x, `${at}.0.layer_norm`), self);
    if (source) {
      x = layers.crossAttention(layers.norm(x, `${at}.1.layer_norm`), source, attention(`${at}.1.EncDecAttention`));
    }
    const last = `${at}.${source ? 2 : 1}`;
    const dense = `${last}.DenseReluDense`;
    x = layers.feedForward(layers.norm(x, `${last}.layer_norm`), {
      inputs: config.feed_forward_proj.startsWith("gated-") ? [`${dense}.wi_0`, `${dense}.wi_1`] : [`${dense}.wi`],
      output: `${dense}.wo`,
      outputNeeds: "wide-input",
      largeOutput: true,
      width: config.d_ff,
      activation: config.dense_act_fn ?? ACTIVATIONS[config.feed_forward_proj],
      residual: x,
    });
  }
  return x;
}

export const t5: Architecture = {
  prefix: "transformer",

  generator(source) {
    const config = parseConfig(source, Config);
    return (parameters) => {
      const layers = new Layers(parameters, { norm: "rms", epsilon: config.layer_norm_epsilon, bias: false });
      const encoded = layers.norm(stack(parameters, layers, config), "encoder.final_layer_norm");
      const scale = (config.scale_decoder_outputs ?? config.tie_word_embeddings) ? config.d_model ** -0.5 : 1;
      const states = layers.norm(pick(stack(parameters, layers, config, encoded)), "decoder.final_layer_norm", scale);
      const names = outputNames(config.tie_word_embeddings, SHARED);
      return {
        shape: {
          kind: "encoder-decoder",
          maxSourceTokens: config.n_positions,
          longestSource: Math.max(config.n_positions, LONGEST_SOURCE),
          maxPositions: Infinity,
        },
        logits: outputLayer(states, parameters.get(names, [config.vocab_size, config.d_model])),
      };
    };
  },
};

/** mT5 (Xue et al., 2021): T5 1.1, whose decoder's outputs are never scaled. */
export const mt5: Architecture = {
  ...t5,

  generator(source) {
    const config = { ...source.config, scale_decoder_outputs: false, tie_word_embeddings: true };
    return t5.generator!(withDefaults({ ...source, config }, { feed_forward_proj: "gated-gelu" }));
  },
};

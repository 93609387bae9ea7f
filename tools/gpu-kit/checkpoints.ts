// Checkpoints with seeded weights, in the shapes of real models. A step takes the same time whatever the weights are.
import { appendFileSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "@steerbeam/decoding/internal";
import { tinyModel } from "../support/paths.ts";

type Shapes = Record<string, readonly number[]>;

export interface Shape {
  readonly name: string;
  /** The test checkpoint whose tokenizer and other settings it takes. */
  readonly like: string;
  readonly config: Readonly<Record<string, number | boolean>>;
  readonly tensors: Shapes;
}

const under = (prefix: string, shapes: Shapes): Shapes =>
  Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [`${prefix}.${name}`, shape]));
const layers = (count: number, shapes: Shapes): Shapes =>
  Object.assign({}, ...Array.from({ length: count }, (_, index) => under(`layers.${index}`, shapes)));

function bart(name: string, [vocabulary, width, heads, depth]: readonly [number, number, number, number]): Shape {
  const linear = (module: string, outputs = width, inputs = width) =>
    under(module, { weight: [outputs, inputs], bias: [outputs] });
  const norm = (module: string) => under(module, { weight: [width], bias: [width] });
  const attention = (module: string): Shapes =>
    Object.assign(
      norm(`${module}_layer_norm`),
      ...["q", "k", "v", "out"].map((part) => linear(`${module}.${part}_proj`)),
    );
  const layer = {
    ...attention("self_attn"),
    ...linear("fc1", 4 * width),
    ...linear("fc2", width, 4 * width),
    ...norm("final_layer_norm"),
  };
  const side = (shapes: Shapes) => ({
    "embed_positions.weight": [1026, width],
    ...norm("layernorm_embedding"),
    ...layers(depth, shapes),
  });
  const sizes = ["encoder", "decoder"].flatMap((each) => [
    [`${each}_layers`, depth],
    [`${each}_attention_heads`, heads],
    [`${each}_ffn_dim`, 4 * width],
  ]);
  return {
    name,
    like: "bart",
    config: {
      vocab_size: vocabulary,
      d_model: width,
      max_position_embeddings: 1024,
      tie_word_embeddings: true,
      ...Object.fromEntries(sizes),
    },
    tensors: {
      "model.shared.weight": [vocabulary, width],
      final_logits_bias: [1, vocabulary],
      ...under("model.encoder", side(layer)),
      ...under("model.decoder", side({ ...layer, ...attention("encoder_attn") })),
    },
  };
}

export function llama(
  name: string,
  [vocabulary, width, heads, depth]: readonly [number, number, number, number],
): Shape {
  const [keys, hidden] = [width / 4, 4 * width];
  const layer = {
    ...under("self_attn", {
      "q_proj.weight": [width, width],
      "k_proj.weight": [keys, width],
      "v_proj.weight": [keys, width],
      "o_proj.weight": [width, width],
    }),
    ...under("mlp", {
      "gate_proj.weight": [hidden, width],
      "up_proj.weight": [hidden, width],
      "down_proj.weight": [width, hidden],
    }),
    ...{ "input_layernorm.weight": [width], "post_attention_layernorm.weight": [width] },
  };
  return {
    name,
    like: "llama",
    config: {
      ...{ vocab_size: vocabulary, hidden_size: width, intermediate_size: hidden, num_hidden_layers: depth },
      ...{ num_attention_heads: heads, num_key_value_heads: heads / 4, head_dim: width / heads },
      ...{ max_position_embeddings: 8192, tie_word_embeddings: true },
    },
    tensors: under("model", {
      "embed_tokens.weight": [vocabulary, width],
      "norm.weight": [width],
      ...layers(depth, layer),
    }),
  };
}

/** The shape of Llama-3.2-1B. */
export const LLAMA_1B = llama("Llama 1B", [128_256, 2048, 32, 16]);

export const SHAPES = {
  full: [bart("BART-large", [50_264, 1024, 16, 12]), LLAMA_1B],
  tiny: [bart("tiny BART", [512, 32, 4, 2]), llama("tiny Llama", [512, 32, 4, 2])],
} as const;

/** A prime, so that the rows of a matrix differ. */
const POOL = 1_000_003;
/** The bits of 1, of 1/512, and of the range from there to 1/32. */
const TYPES = {
  float16: { dtype: "F16", one: 0x3c00, least: 0x1800, range: 0x1000 },
  bfloat16: { dtype: "BF16", one: 0x3f80, least: 0x3b00, range: 0x200 },
} as const;

export const sizeOf = (shape: readonly number[]): number => shape.reduce((size, extent) => size * extent);

/** Gives the checkpoint's folder. Weights are of either sign, from 1/512 to 1/32, and a norm's gains are 1. */
export function writeCheckpoint(
  parent: string,
  { name, like, config, tensors }: Shape,
  { type = "float16", shards = 1 }: { type?: keyof typeof TYPES; shards?: number } = {},
): string {
  const folder = join(parent, name.replaceAll(" ", "-"));
  mkdirSync(folder, { recursive: true });
  for (const file of ["tokenizer.json", "tokenizer_config.json"])
    copyFileSync(join(tinyModel(like), file), join(folder, file));
  const settings = JSON.parse(readFileSync(join(tinyModel(like), "config.json"), "utf8"));
  // Dropout does nothing here, and transformers refuses a rate of 0.0 that has been written again as 0.
  const withoutDropout = (key: string, value: unknown) => (/drop/.test(key) ? undefined : value);
  writeFileSync(join(folder, "config.json"), JSON.stringify({ ...settings, ...config, dtype: type }, withoutDropout));

  const fileOf = (at: number) => (shards === 1 ? "model.safetensors" : `model-${at % shards}.safetensors`);
  const all = Object.entries(tensors);
  for (let shard = 0; shard < shards; shard++) {
    const own = all.filter((_, at) => at % shards === shard);
    writeTensors(join(folder, fileOf(shard)), Object.fromEntries(own), TYPES[type]);
  }
  const weight_map = Object.fromEntries(all.map(([tensor], at) => [tensor, fileOf(at)]));
  if (shards > 1) writeFileSync(join(folder, "model.safetensors.index.json"), JSON.stringify({ weight_map }));
  return folder;
}

function writeTensors(
  path: string,
  tensors: Shapes,
  { dtype, one, least, range }: (typeof TYPES)[keyof typeof TYPES],
): void {
  let end = 0;
  const entries = Object.entries(tensors).map(([tensor, shape]) => {
    end += 2 * sizeOf(shape);
    return [tensor, { dtype, shape, data_offsets: [end - 2 * sizeOf(shape), end] }];
  });
  const json = JSON.stringify({ __metadata__: { format: "pt" }, ...Object.fromEntries(entries) });
  const header = Buffer.from(json.padEnd(8 * Math.ceil(json.length / 8)));
  writeFileSync(path, BigUint64Array.of(BigInt(header.length)));
  appendFileSync(path, header);

  const random = seededRandom(1);
  const pool = Uint16Array.from(
    { length: 2 * POOL },
    () => (random() < 0.5 ? 0 : 0x8000) + least + Math.floor(range * random()),
  );
  for (const [tensor, shape] of Object.entries(tensors)) {
    for (let left = sizeOf(shape); left > 0; left -= POOL) {
      const values = pool.subarray(Math.floor(POOL * random())).subarray(0, Math.min(left, POOL));
      const { buffer, byteOffset, byteLength } = /norm.*weight/.test(tensor) ? values.map(() => one) : values;
      appendFileSync(path, new Uint8Array(buffer, byteOffset, byteLength));
    }
  }
}

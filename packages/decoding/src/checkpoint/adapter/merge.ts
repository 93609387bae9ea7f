import { SteerbeamError } from "@steerbeam/core-native";
import { plusProduct, type Tensor, transposed } from "../weights/tensor.js";
import { modernName, Weights } from "../weights/weights.js";
import { type AdapterConfig, scalingOf, unsupportedAdapter } from "./config.js";

export interface Adapter {
  readonly name: string;
  /** The name of the model that it is merged into. */
  readonly base: string;
  readonly config: AdapterConfig;
  readonly weights: Weights;
}

const PEFT_PREFIX = "base_model.model.";
const FACTOR = /^(.+)\.lora_(?:([AB])\.weight|embedding_([AB]))$/;
/** GPT-2 stores these layers' weights as `[inputs, outputs]`. */
const CONV1D = /\.(c_attn|c_proj|c_fc)$/;
const HEAD = "lm_head.weight";
/** Tables that may all be one tensor, stored under any one of the names. */
export const TOKEN_TABLE = /(^|\.)(wte|shared|embed_tokens|word_embeddings|lm_head)(\.base_layer)?\.weight$/;

/** A base model may be stored bare or with old names for its norms, and its adapter trained on a model with a head. */
const plainName = (name: string) =>
  modernName(name).replace(/^(transformer|model|bert|deberta|distilbert|roberta)\./, "");

/** The weights of a plain model that computes what PEFT's adapted one does. Closing them closes both sources. */
export function mergeAdapter(base: Weights, adapter: Adapter): Weights {
  const spellings = new Map(base.names.map((name) => [plainName(name), name]));
  const tensors = new Map(base.tensors);
  const spell = (name: string) => spellings.get(plainName(name)) ?? name;
  const { replaced, copied, modules } = sortTensors(adapter);

  for (const [name, tensor] of replaced) {
    if (!tensors.has(spell(name)) && !TOKEN_TABLE.test(name)) throw mismatch(adapter, `the base has no ${name}`);
    tensors.set(spell(name), tensor);
  }

  // What follows changes one use of a tied table and not the others, so each use needs a name of its own first.
  const tables = [...copied.keys(), ...modules.map((module) => `${module}.weight`)].filter((n) => TOKEN_TABLE.test(n));
  if (tables.length > 0) {
    if (adapter.config.ensure_weight_tying) throw unsupportedAdapter(adapter.name, "ensure_weight_tying");
    if (tables.some((name) => plainName(name) === "shared.weight")) {
      throw unsupportedAdapter(adapter.name, "a change to the embeddings that encoder and decoder share");
    }
    const tied = [...tensors].find(([name]) => name !== HEAD && TOKEN_TABLE.test(name))?.[1] ?? tensors.get(HEAD);
    for (const name of [HEAD, ...tables].map(spell)) if (tied && !tensors.has(name)) tensors.set(name, tied);
  }

  for (const [name, tensor] of copied) tensors.set(spell(name), tensor);
  for (const module of modules) {
    const name = spell(`${module}.weight`);
    if (!tensors.has(name)) throw mismatch(adapter, `the base has no ${name}`);
    tensors.set(name, withUpdate(tensors.get(name)!, adapter, module));
  }
  return new Weights(adapter.name, tensors, () => Promise.all([base.close(), adapter.weights.close()]));
}

/** An adapter holds new values for the base's tensors, trained copies of whole modules, and low-rank factors. */
function sortTensors({ name, config, weights }: Adapter) {
  const [replaced, copied] = [new Map<string, Tensor>(), new Map<string, Tensor>()];
  const modules = new Set<string>();
  for (const [key, tensor] of weights.tensors) {
    const path = key.slice(PEFT_PREFIX.length);
    const module = FACTOR.exec(path)?.[1];
    if (!key.startsWith(PEFT_PREFIX) || (module === undefined && path.includes(".lora_"))) {
      throw unsupportedAdapter(name, `the tensor ${key}`);
    }
    if (module !== undefined) modules.add(module);
    else if (config.modules_to_save?.some((saved) => path.includes(`${saved}.`))) copied.set(path, tensor);
    else replaced.set(path.replace(".base_layer.", "."), tensor);
  }
  return { replaced, copied, modules: [...modules] };
}

function withUpdate(weight: Tensor, adapter: Adapter, module: string): Tensor {
  const { weights } = adapter;
  const at = `${PEFT_PREFIX}${module}.lora_`;
  const isEmbedding = weights.shape(`${at}embedding_A`) !== undefined;
  const [a, b] = isEmbedding ? [`${at}embedding_A`, `${at}embedding_B`] : [`${at}A.weight`, `${at}B.weight`];
  const isTransposed = isEmbedding || CONV1D.test(module);
  const [outputs = 0, inputs = 0] = isTransposed ? weight.shape.toReversed() : weight.shape;
  const { rank, scale } = scalingOf(adapter.name, adapter.config, module);

  const factor = (name: string, rows: number, columns: number) => {
    const shape = weights.shape(name);
    if (shape?.join() !== [rows, columns].join()) {
      const found = shape ? `[${shape.join(", ")}]` : "missing";
      throw mismatch(adapter, `${name} is ${found}, where the base and the rank call for [${rows}, ${columns}]`);
    }
    return weights.tensors.get(name)!;
  };
  const [down, up] = [factor(a, rank, inputs), factor(b, outputs, rank)];
  const [left, right] = isTransposed ? [transposed(down), transposed(up)] : [up, down];
  return plusProduct(weight, left, right, scale);
}

function mismatch({ name, base }: Adapter, fault: string): SteerbeamError {
  return new SteerbeamError(
    "ADAPTER_MISMATCH",
    `The adapter ${name} does not fit ${base}: ${fault}. Set \`base\`, or base_model_name_or_path in ` +
      "adapter_config.json, to the model that it was trained on.",
  );
}

import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { findJson, type ModelFiles, staysInside } from "../files.js";
import { openSafetensors } from "./safetensors.js";
import { Weights } from "./weights.js";

const WHOLE = "model.safetensors";
const INDEX = "model.safetensors.index.json";
export const WEIGHT_FILES = [WHOLE, INDEX];
const PICKLE_FILES = ["pytorch_model.bin", "pytorch_model.bin.index.json"];

const shardName = z.string().refine((file) => staysInside(file) && /^[^/]+\.safetensors$/.test(file), {
  error: "expected the name of a .safetensors file beside the index",
});
const indexSchema = z.object({ weight_map: z.record(z.string(), shardName) });

/** Opens a model's weights, in one file or many. */
export async function openShards(files: ModelFiles): Promise<Weights> {
  const whole = await files.find(WHOLE, [INDEX]);
  if (whole !== undefined) return openSafetensors(whole);
  const index = await findJson(files, INDEX, indexSchema);
  if (index === undefined) throw await explainAbsence(files);

  const shards: Weights[] = [];
  const tensors = [];
  for (const file of new Set(Object.values(index.weight_map))) {
    const path = await files.find(file);
    if (path === undefined) throw files.missing(file, `${INDEX} lists it: copy every shard.`);
    shards.push(await openSafetensors(path));
    tensors.push(...[...shards.at(-1)!.tensors].filter(([name]) => index.weight_map[name] === file));
  }
  return new Weights(files.name, new Map(tensors), () => Promise.all(shards.map((shard) => shard.close())));
}

async function explainAbsence(files: ModelFiles): Promise<SteerbeamError> {
  for (const file of PICKLE_FILES) {
    if (await files.has(file)) return pickleOnly(files, file, "the model's class in transformers");
  }
  return files.missing(
    WHOLE,
    "Only safetensors weights are read: save the model with transformers' save_pretrained().",
  );
}

export function pickleOnly(files: ModelFiles, file: string, loader: string): SteerbeamError {
  return new SteerbeamError(
    "PICKLE_ONLY",
    `${files.name} has its weights only as a pickle (${file}), which can run code and is never opened. If you trust ` +
      `it, convert it once in Python: load it with from_pretrained() of ${loader}, then call ` +
      'save_pretrained("folder") on it and on its tokenizer, which writes safetensors, and name that folder.',
  );
}

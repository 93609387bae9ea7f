import { z } from "zod";
import { type ModelFiles, readJson, staysInside } from "../files.js";
import { openSafetensors } from "./safetensors.js";
import { openTorch } from "./torch.js";
import { Weights } from "./weights.js";

/** In the order in which transformers and PEFT look for them. */
export const WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"].flatMap((file) => [file, `${file}.index.json`]);
export const ADAPTER_FILES = ["adapter_model.safetensors", "adapter_model.bin"];

/** A trainer leaves other pickles beside the weights, such as `training_args.bin`. */
export const holdsTensors = (file: string) => /\.safetensors$|model.*\.bin$/.test(file);

/** `name` is the file's name in its model, where `path` does not end in it. */
export function openTensors(path: string, name = path): Promise<Weights> {
  return name.endsWith(".bin") ? openTorch(path) : openSafetensors(path);
}

/** The first of `choices` that the model has. */
export async function findFirst(files: ModelFiles, choices: readonly string[]) {
  for (const [at, file] of choices.entries()) {
    const path = await files.find(file, choices.slice(at + 1));
    if (path !== undefined) return { file, path };
  }
  return undefined;
}

const shardName = z.string().refine((file) => staysInside(file) && !file.includes("/") && holdsTensors(file), {
  error: "expected the name of a .safetensors or pytorch_model*.bin file beside the index",
});
const indexSchema = z.object({ weight_map: z.record(z.string(), shardName) });

/** Opens a model's weights, in one file or many. */
export async function openShards(files: ModelFiles): Promise<Weights> {
  const found = await findFirst(files, WEIGHT_FILES);
  if (found === undefined) {
    throw files.missing("model.safetensors or pytorch_model.bin", "Save it with transformers' save_pretrained().");
  }
  if (holdsTensors(found.file)) return openTensors(found.path);
  const index = await readJson(found.path, indexSchema);

  const shards: Weights[] = [];
  const tensors = [];
  for (const file of new Set(Object.values(index.weight_map))) {
    const path = await files.find(file);
    if (path === undefined) throw files.missing(file, `${found.file} lists it: copy every shard.`);
    shards.push(await openTensors(path));
    tensors.push(...[...shards.at(-1)!.tensors].filter(([name]) => index.weight_map[name] === file));
  }
  return new Weights(files.name, new Map(tensors), () => Promise.all(shards.map((shard) => shard.close())));
}

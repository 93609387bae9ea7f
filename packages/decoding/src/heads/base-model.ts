// The model whose outputs a head was trained on, identified by its weights, so that it may be moved or renamed.
import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { publish } from "../checkpoint/system.js";
import type { Checkpoint } from "../checkpoint/types.js";
import { cacheFolder } from "../runtime/graphs/cache.js";

export interface BaseModel {
  /** Where it was found at training: a hub name or a folder. */
  readonly name: string;
  /** SHA-256 of its tensors' names, shapes and values as 32-bit floats, whatever their shards. */
  readonly digest: string;
}

async function digestWeights(checkpoint: Checkpoint): Promise<string> {
  await using weights = await checkpoint.openWeights();
  const hash = createHash("sha256");
  // Position ids are a buffer of integers that only some versions of transformers save.
  for (const name of weights.names.filter((name) => !name.endsWith("position_ids")).sort()) {
    const values = await weights.read(name).catch((error) => {
      if (error.code !== "UNSUPPORTED_CHECKPOINT") throw error;
      return new Float32Array();
    });
    hash.update(JSON.stringify([name, weights.shape(name)])).update(values);
  }
  return hash.digest("hex");
}

/** Caches the digest of each checkpoint that `identify` has read. */
export const digestFolder = (): string => join(dirname(cacheFolder()), "digests");

/** Reads all the weights once; after that the answer comes from the cache, if that can be written. */
export async function identify(checkpoint: Checkpoint): Promise<BaseModel> {
  const path = join(digestFolder(), checkpoint.fingerprint);
  let digest = await readFile(path, "utf8").catch(() => "");
  if (!/^[0-9a-f]{64}$/.test(digest)) {
    digest = await digestWeights(checkpoint);
    await publish(path, (draft) => writeFile(draft, digest)).catch(() => {});
  }
  return { name: checkpoint.name, digest };
}

/** Refuses a checkpoint other than the one on which the head in `file` was trained. */
export async function checkBaseModel(file: string, base: BaseModel, checkpoint: Checkpoint): Promise<void> {
  if ((await identify(checkpoint)).digest === base.digest) return;
  const fault =
    checkpoint.name === base.name
      ? `the weights of ${base.name} have changed since`
      : `${checkpoint.name} has other weights`;
  throw new SteerbeamError(
    "BASE_MODEL_MISMATCH",
    `${file} was trained on ${base.name}, and ${fault}. Use the model that it was trained on, or train it again.`,
  );
}

// The model whose outputs a head was trained on, known by its weights, so that it may be moved or renamed.
import { createHash, randomBytes } from "node:crypto";
import { mkdir, readFile, rename, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { resolveCheckpoint } from "../checkpoint/index.js";
import type { Checkpoint, CheckpointOptions } from "../checkpoint/types.js";
import { cacheFolder } from "../runtime/graphs/cache.js";

export interface BaseModel {
  /** Where it was found at training: a hub name or a folder. */
  readonly name: string;
  /** SHA-256 of its tensors' names, shapes and values as 32-bit floats, whatever their shards. */
  readonly digest: string;
}

async function digestWeights(checkpoint: Checkpoint): Promise<string> {
  const weights = await checkpoint.openWeights();
  try {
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
  } finally {
    await weights.close();
  }
}

async function remember(path: string, digest: string): Promise<void> {
  const unfinished = `${path}.${randomBytes(6).toString("hex")}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(unfinished, digest);
  await rename(unfinished, path);
}

/** Holds a line for each checkpoint that `identify` has read. */
export const digestFolder = (): string => join(dirname(cacheFolder()), "digests");

/** Reads all the weights once; after that the answer comes from the cache, if that can be written. */
export async function identify(checkpoint: Checkpoint): Promise<BaseModel> {
  const path = join(digestFolder(), checkpoint.fingerprint);
  let digest = await readFile(path, "utf8").catch(() => "");
  if (!/^[0-9a-f]{64}$/.test(digest)) {
    digest = await digestWeights(checkpoint);
    await remember(path, digest).catch(() => {});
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

/** For a head that will be saved as `file`. A folder is named from there, with a dot first, so the two can move together. */
export async function storedBase(checkpoint: Checkpoint, file: string): Promise<BaseModel> {
  const base = await identify(checkpoint);
  const status = await stat(base.name).catch(() => undefined);
  return status?.isDirectory()
    ? { ...base, name: [".", ...relative(dirname(file), base.name).split(sep)].join("/") }
    : base;
}

/** The model on which the head in `file` was trained: where `storedBase` said, or at `movedTo`. */
export async function findBaseModel(
  file: string,
  { base, settings }: { readonly base: BaseModel; readonly settings: { readonly revision?: string } },
  movedTo: string | undefined,
  options: CheckpointOptions,
): Promise<Checkpoint> {
  const name = base.name.startsWith(".") ? resolve(dirname(file), base.name) : base.name;
  const revision = options.revision ?? (movedTo === undefined ? settings.revision : undefined);
  const checkpoint = await resolveCheckpoint(movedTo ?? name, { ...options, revision }).catch((cause) => {
    if (movedTo !== undefined || cause.code !== "MODEL_NOT_FOUND") throw cause;
    const message = `${file} was trained on the encoder ${name}, which is not there now. Put it back, or train again.`;
    throw new SteerbeamError("MODEL_NOT_FOUND", message, { cause });
  });
  await checkBaseModel(file, { ...base, name }, checkpoint);
  return checkpoint;
}

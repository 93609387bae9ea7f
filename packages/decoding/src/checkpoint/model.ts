import { createHash } from "node:crypto";
import { z } from "zod";
import { findJson, jsonObject, type ModelFiles } from "./files.js";
import { loadTokenizer } from "./tokenizer/index.js";
import type { Checkpoint } from "./types.js";
import { openShards, WEIGHT_FILES } from "./weights/shards.js";

export function fingerprintOf(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);
}

/** A checkpoint that holds a whole model. */
export async function openModel(files: ModelFiles): Promise<Checkpoint> {
  const config = await findJson(files, "config.json", jsonObject);
  if (config === undefined) throw files.missing("config.json", "Name a model that save_pretrained() wrote.");
  return {
    name: files.name,
    fingerprint: fingerprintOf(config, await files.version()),
    config,
    generationConfig: await findJson(files, "generation_config.json", jsonObject, WEIGHT_FILES),
    readJson: (file) => findJson(files, file, z.unknown()),
    openWeights: () => openShards(files),
    loadTokenizer: () => loadTokenizer(files, config),
  };
}

import { createHash } from "node:crypto";
import { z } from "zod";
import { findJson, jsonObject } from "./files.js";
import { locate } from "./locate.js";
import { loadTokenizer } from "./tokenizer/index.js";
import type { Checkpoint, CheckpointOptions } from "./types.js";
import { openShards, WEIGHT_FILES } from "./weights/shards.js";

export type * from "./types.js";

/** Finds a model by folder or hub name and reads its configs. `options` also govern what is fetched later. */
export async function resolveCheckpoint(name: string, options: CheckpointOptions = {}): Promise<Checkpoint> {
  options.signal?.throwIfAborted();
  const files = await locate(name, options);
  const config = await findJson(files, "config.json", jsonObject);
  if (config === undefined) throw files.missing("config.json", "Name a model that save_pretrained() wrote.");
  return {
    name,
    fingerprint: createHash("sha256")
      .update(JSON.stringify([config, await files.version()]))
      .digest("hex")
      .slice(0, 20),
    config,
    generationConfig: await findJson(files, "generation_config.json", jsonObject, WEIGHT_FILES),
    readJson: (file) => findJson(files, file, z.unknown()),
    openWeights: () => openShards(files),
    loadTokenizer: () => loadTokenizer(files, config),
  };
}

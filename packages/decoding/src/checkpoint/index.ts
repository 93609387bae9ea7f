import { adapterConfigSchema } from "./adapter/config.js";
import { openAdapter } from "./adapter/index.js";
import { findJson } from "./files.js";
import { locate } from "./locate.js";
import { openModel } from "./model.js";
import type { Checkpoint, CheckpointOptions } from "./types.js";
import { WEIGHT_FILES } from "./weights/shards.js";

export type * from "./types.js";

/** Finds a model by folder or hub name and reads its configs. `options` also govern what is fetched later. */
export async function resolveCheckpoint(name: string, options: CheckpointOptions = {}): Promise<Checkpoint> {
  options.signal?.throwIfAborted();
  const files = await locate(name, options);
  const adapter = await findJson(files, "adapter_config.json", adapterConfigSchema, WEIGHT_FILES);
  return adapter === undefined ? openModel(files) : openAdapter(files, adapter, options);
}

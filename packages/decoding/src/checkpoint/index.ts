// From a model's name to its configs, weights and tokenizer, with any LoRA adapter merged in.
import { createHash } from "node:crypto";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { refuseClash } from "../validate.js";
import { type AdapterConfig, adapterConfigSchema, checkSupported } from "./adapter/config.js";
import { mergeAdapter } from "./adapter/merge.js";
import { adaptedConfig } from "./adapter/model-config.js";
import { findJson, jsonObject, type ModelFiles } from "./files.js";
import { locate } from "./locate.js";
import { loadTokenizer } from "./tokenizer/index.js";
import type { Checkpoint, CheckpointOptions } from "./types.js";
import { ADAPTER_FILES, findFirst, openShards, openTensors, WEIGHT_FILES } from "./weights/shards.js";

export type * from "./types.js";

/** Finds a model by folder or hub name and reads its configs. `options` also govern what is fetched later. */
export async function resolveCheckpoint(name: string, options: CheckpointOptions = {}): Promise<Checkpoint> {
  options.signal?.throwIfAborted();
  const files = await locate(name, options);
  const adapter = await findJson(files, "adapter_config.json", adapterConfigSchema, WEIGHT_FILES);
  if (adapter !== undefined) return openAdapter(files, adapter, options);
  if (options.base !== undefined) refuseClash(`\`base\` is for a LoRA adapter, and ${name} is none. Leave it out.`);
  return openModel(files);
}

function fingerprintOf(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);
}

/** A checkpoint that holds a whole model. */
async function openModel(files: ModelFiles): Promise<Checkpoint> {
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

/** A PEFT LoRA adapter over its base model. Configs and a tokenizer saved with the adapter outrank the base's. */
async function openAdapter(files: ModelFiles, adapter: AdapterConfig, options: CheckpointOptions): Promise<Checkpoint> {
  checkSupported(files.name, adapter);
  const ownConfig = await findJson(files, "config.json", jsonObject, ADAPTER_FILES);
  const ownGenerationConfig = await findJson(files, "generation_config.json", jsonObject, ADAPTER_FILES);
  const ownTokenizer = await files.find("tokenizer_config.json", ADAPTER_FILES);
  const holdsBase =
    ownConfig &&
    options.base === undefined &&
    (await Promise.all(WEIGHT_FILES.map((file) => files.has(file, ADAPTER_FILES)))).includes(true);
  const path = (await findFirst(files, ADAPTER_FILES))?.path;
  if (path === undefined) {
    const fix = "Save the adapter with save_pretrained(), or remove its adapter_config.json.";
    throw files.missing(ADAPTER_FILES.join(" or "), fix);
  }

  const base = await openModel(holdsBase ? files : await locateBase(files.name, adapter, options));
  if (base.config.quantization_config) {
    throw new SteerbeamError(
      "UNSUPPORTED_CONFIG",
      `The adapter ${files.name} has a quantised base, ${base.name}, and weights must be stored as floats. ` +
        "Set `base` to that model as it was before it was quantised.",
    );
  }
  // A config that was saved in QLoRA training tells how the base was held then, not how this one is stored.
  const { quantization_config: _, ...plainConfig } = ownConfig ?? base.config;
  const config = adaptedConfig(plainConfig, adapter, await openTensors(path));
  return {
    name: files.name,
    fingerprint: fingerprintOf(config, adapter, base.fingerprint, await files.version()),
    config,
    generationConfig: ownGenerationConfig ?? base.generationConfig,
    readJson: async (file) => (await findJson(files, file, z.unknown())) ?? base.readJson(file),
    loadTokenizer: () => (ownTokenizer === undefined ? base.loadTokenizer() : loadTokenizer(files, config)),
    openWeights: async () =>
      mergeAdapter(await base.openWeights(), {
        name: files.name,
        base: base.name,
        config: adapter,
        weights: await openTensors(path),
      }),
  };
}

async function locateBase(name: string, adapter: AdapterConfig, options: CheckpointOptions): Promise<ModelFiles> {
  const base = options.base ?? adapter.base_model_name_or_path;
  // The adapter's revision is one of the base that it names.
  const revision = options.base === undefined ? (adapter.revision ?? undefined) : undefined;
  const fix = "Set `base`, or base_model_name_or_path in its adapter_config.json, to the base's hub name or folder.";
  if (!base) throw new SteerbeamError("MODEL_NOT_FOUND", `The adapter ${name} names no base model. ${fix}`);
  return locate(base, { ...options, revision }).catch((cause) => {
    if (cause?.code !== "MODEL_NOT_FOUND") throw cause;
    const message = `The base of the adapter ${name} is missing. ${cause.message} ${fix}`;
    throw new SteerbeamError(cause.code, message, { cause });
  });
}

// From a model's name to its configs, weights and tokenizer, with any LoRA adapter merged in.
import { createHash } from "node:crypto";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { type AdapterConfig, adapterConfigSchema, checkSupported } from "./adapter/config.js";
import { mergeAdapter } from "./adapter/merge.js";
import { adaptedConfig } from "./adapter/model-config.js";
import { findJson, jsonObject, type ModelFiles } from "./files.js";
import { locate } from "./locate.js";
import { loadTokenizer } from "./tokenizer/index.js";
import type { Checkpoint, CheckpointOptions } from "./types.js";
import { openSafetensors } from "./weights/safetensors.js";
import { openShards, pickleOnly, WEIGHT_FILES } from "./weights/shards.js";

export type * from "./types.js";

const ADAPTER_WEIGHTS = "adapter_model.safetensors";
const ADAPTER_PICKLE = "adapter_model.bin";

/** Finds a model by folder or hub name and reads its configs. `options` also govern what is fetched later. */
export async function resolveCheckpoint(name: string, options: CheckpointOptions = {}): Promise<Checkpoint> {
  options.signal?.throwIfAborted();
  const files = await locate(name, options);
  const adapter = await findJson(files, "adapter_config.json", adapterConfigSchema, WEIGHT_FILES);
  return adapter === undefined ? openModel(files) : openAdapter(files, adapter, options);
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
  const laterFiles = [ADAPTER_WEIGHTS];
  const ownConfig = await findJson(files, "config.json", jsonObject, laterFiles);
  const ownGenerationConfig = await findJson(files, "generation_config.json", jsonObject, laterFiles);
  const ownTokenizer = await files.find("tokenizer_config.json", laterFiles);
  const holdsBase =
    ownConfig && (await Promise.all(WEIGHT_FILES.map((file) => files.has(file, laterFiles)))).includes(true);
  const path = await files.find(ADAPTER_WEIGHTS);
  if (path === undefined) {
    if (await files.has(ADAPTER_PICKLE)) throw pickleOnly(files, ADAPTER_PICKLE, "PEFT's AutoPeftModel");
    throw files.missing(ADAPTER_WEIGHTS, "Save the adapter with save_pretrained(), or remove its adapter_config.json.");
  }

  const base = await openModel(holdsBase ? files : await locateBase(files.name, adapter, options));
  const config = adaptedConfig(ownConfig ?? base.config, adapter, await openSafetensors(path));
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
        config: adapter,
        weights: await openSafetensors(path),
      }),
  };
}

async function locateBase(name: string, adapter: AdapterConfig, options: CheckpointOptions): Promise<ModelFiles> {
  const base = adapter.base_model_name_or_path;
  const fix = "Set base_model_name_or_path in its adapter_config.json to the base model's hub name or folder.";
  if (!base) throw new SteerbeamError("MODEL_NOT_FOUND", `The adapter ${name} names no base model. ${fix}`);
  return locate(base, { ...options, revision: adapter.revision ?? undefined }).catch((cause) => {
    if (cause?.code !== "MODEL_NOT_FOUND") throw cause;
    const message = `The base of the adapter ${name} is missing. ${cause.message} ${fix}`;
    throw new SteerbeamError(cause.code, message, { cause });
  });
}

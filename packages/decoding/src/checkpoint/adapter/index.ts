import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { findJson, jsonObject, type ModelFiles } from "../files.js";
import { locate } from "../locate.js";
import { fingerprintOf, openModel } from "../model.js";
import { loadTokenizer } from "../tokenizer/index.js";
import type { Checkpoint, CheckpointOptions } from "../types.js";
import { SafetensorsFile } from "../weights/safetensors.js";
import { pickleOnly, WEIGHT_FILES } from "../weights/shards.js";
import { type AdapterConfig, checkSupported } from "./config.js";
import { mergeAdapter } from "./merge.js";
import { adaptedConfig } from "./model-config.js";

const WEIGHTS = "adapter_model.safetensors";
const PICKLE = "adapter_model.bin";

/** A PEFT LoRA adapter over its base model. Configs and a tokenizer saved with the adapter outrank the base's. */
export async function openAdapter(
  files: ModelFiles,
  adapter: AdapterConfig,
  options: CheckpointOptions,
): Promise<Checkpoint> {
  checkSupported(files.name, adapter);
  const ownConfig = await findJson(files, "config.json", jsonObject, [WEIGHTS]);
  const ownGenerationConfig = await findJson(files, "generation_config.json", jsonObject, [WEIGHTS]);
  const ownTokenizer = await files.find("tokenizer_config.json", [WEIGHTS]);
  const holdsBase = ownConfig !== undefined && (await hasAny(files, WEIGHT_FILES));
  const path = await files.find(WEIGHTS);
  if (path === undefined) {
    if (await files.has(PICKLE)) throw pickleOnly(files, PICKLE, "PEFT's AutoPeftModel");
    throw files.missing(WEIGHTS, "Save the adapter with save_pretrained(), or remove its adapter_config.json.");
  }

  const base = await openModel(holdsBase ? files : await locateBase(files.name, adapter, options));
  const header = await SafetensorsFile.open(path);
  await header.close();
  const config = adaptedConfig(ownConfig ?? base.config, adapter, header);
  return {
    name: files.name,
    fingerprint: fingerprintOf(config, adapter, base.fingerprint, await files.version()),
    config,
    generationConfig: ownGenerationConfig ?? base.generationConfig,
    readJson: async (file) => (await findJson(files, file, z.unknown())) ?? base.readJson(file),
    loadTokenizer: () => (ownTokenizer === undefined ? base.loadTokenizer() : loadTokenizer(files, config)),
    async openWeights() {
      const opened = [await base.openWeights()];
      try {
        opened.push(await SafetensorsFile.open(path));
        return mergeAdapter(opened[0]!, { name: files.name, config: adapter, weights: opened[1]! });
      } catch (error) {
        await Promise.all(opened.map((weights) => weights.close()));
        throw error;
      }
    },
  };
}

async function hasAny(files: ModelFiles, names: readonly string[]): Promise<boolean> {
  return (await Promise.all(names.map((file) => files.has(file, [WEIGHTS])))).includes(true);
}

async function locateBase(name: string, adapter: AdapterConfig, options: CheckpointOptions): Promise<ModelFiles> {
  const base = adapter.base_model_name_or_path;
  const fix = "Set base_model_name_or_path in its adapter_config.json to the base model's hub name or folder.";
  if (!base) throw new SteerbeamError("MODEL_NOT_FOUND", `The adapter ${name} names no base model. ${fix}`);
  try {
    return await locate(base, { ...options, revision: adapter.revision ?? undefined });
  } catch (cause) {
    if (!(cause instanceof SteerbeamError && cause.code === "MODEL_NOT_FOUND")) throw cause;
    throw new SteerbeamError(cause.code, `The base of the adapter ${name} is missing. ${cause.message} ${fix}`, {
      cause,
    });
  }
}

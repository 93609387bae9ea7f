import { SteerbeamError } from "@steerbeam/core-native";
import type { Checkpoint, CheckpointOptions } from "../checkpoint/types.js";
import { loadBoundEncoder, loadBoundGenerator } from "./bound/index.js";
import { findLibrary } from "./bound/library.js";
import type { EncoderEngine, EncoderHead, EngineOptions, GeneratorEngine } from "./engine.js";
import { loadPortableEncoder, loadPortableGenerator } from "./portable/index.js";

export type LoadOptions = EngineOptions & Pick<CheckpointOptions, "signal" | "onProgress">;

function checkPrecision({ precision, device }: EngineOptions): void {
  if (precision === "fp16") {
    const others = device === "cpu" ? '"int8" or "fp32"' : '"fp32"';
    throw new SteerbeamError("INVALID_OPTION", `The precision "fp16" is not supported yet. Use ${others}.`);
  }
  if (precision === "int8" && device === "cuda") {
    throw new SteerbeamError(
      "CONFLICTING_OPTIONS",
      'The precision "int8" runs on the CPU only. With CUDA, use "fp32".',
    );
  }
}

function isBound({ runtime, precision }: EngineOptions): boolean {
  if (runtime === undefined) return precision === "int8" && findLibrary() !== undefined;
  if (runtime === "bound" && precision !== "int8") {
    throw new SteerbeamError(
      "CONFLICTING_OPTIONS",
      `The bound runtime runs in "int8" only. For "${precision}", use the portable one.`,
    );
  }
  return runtime === "bound";
}

/** Refuses bad options, an unsupported config and a missing device before any weights are fetched. */
export async function loadGeneratorEngine(checkpoint: Checkpoint, options: LoadOptions): Promise<GeneratorEngine> {
  checkPrecision(options);
  return (isBound(options) ? loadBoundGenerator : loadPortableGenerator)(checkpoint, options);
}

/** As `loadGeneratorEngine`. */
export async function loadEncoderEngine(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: LoadOptions,
): Promise<EncoderEngine> {
  checkPrecision(options);
  return (isBound(options) ? loadBoundEncoder : loadPortableEncoder)(checkpoint, head, options);
}

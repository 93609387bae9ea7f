import { SteerbeamError } from "@steerbeam/core-native";
import type { Checkpoint } from "../checkpoint/types.js";
import { describeEncoder, describeGenerator } from "../models/architectures/index.js";
import type { EncoderHead } from "../models/model.js";
import { loadBoundEncoder, loadBoundGenerator } from "./addon/index.js";
import { checkDevice, findLibrary } from "./addon/library.js";
import type { EncoderEngine, EngineLoading, EngineOptions, GeneratorEngine } from "./engine.js";
import { loadPortableEncoder, loadPortableGenerator } from "./portable/index.js";

function checkPrecision({ precision, device, runtime }: EngineOptions): void {
  const refuse = (message: string) => {
    throw new SteerbeamError("CONFLICTING_OPTIONS", message);
  };
  if (precision === "int8" && device === "cuda")
    refuse('The precision "int8" runs on the CPU only. With CUDA, use "fp16" or "fp32".');
  if (precision === "fp16" && runtime === "portable") refuse('The portable runtime does not run "fp16".');
}

function isBound({ runtime, precision }: EngineOptions): boolean {
  if (runtime !== undefined) return runtime === "bound";
  return precision === "int8" ? findLibrary() !== undefined : precision === "fp16";
}

/** Refuses bad options, an unsupported config and a missing device before any weights are fetched. */
export async function loadGeneratorEngine(checkpoint: Checkpoint, options: EngineLoading): Promise<GeneratorEngine> {
  checkPrecision(options);
  describeGenerator(checkpoint);
  await checkDevice(options.device);
  return (isBound(options) ? loadBoundGenerator : loadPortableGenerator)(checkpoint, options);
}

/** As `loadGeneratorEngine`. */
export async function loadEncoderEngine(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: EngineLoading,
): Promise<EncoderEngine> {
  checkPrecision(options);
  describeEncoder(checkpoint, head);
  await checkDevice(options.device);
  return (isBound(options) ? loadBoundEncoder : loadPortableEncoder)(checkpoint, head, options);
}

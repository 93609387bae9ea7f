import type { Checkpoint } from "../checkpoint/types.js";
import type { EncoderHead } from "../models/model.js";
import { isWhole } from "../models/precision.js";
import { refuseClash } from "../validate.js";
import { AddonEncoder } from "./addon/encoder.js";
import { AddonGenerator } from "./addon/generator.js";
import { AddonModel } from "./addon/model.js";
import type { Backend } from "./backends/backend.js";
import { checkCuda } from "./backends/cuda/check.js";
import { cudaBackend } from "./backends/cuda/index.js";
import { nativeBackend } from "./backends/native/index.js";
import type { EncoderEngine, EngineLoading, EngineOptions, GeneratorEngine } from "./engine.js";
import { encoderBuilder, generatorBuilder } from "./graphs/build.js";

function backendFor({ precision, device, backend }: EngineOptions): Backend {
  if (isWhole(precision) && device === "cuda")
    refuseClash(`The precision "${precision}" runs on the CPU only. With CUDA, use "fp16" or "fp32".`);
  return backend === "cuda" || device === "cuda" || precision === "fp16" ? cudaBackend : nativeBackend;
}

/** Refuses bad options, an unsupported config and a missing device before any weights are fetched. */
export async function loadGeneratorEngine(checkpoint: Checkpoint, options: EngineLoading): Promise<GeneratorEngine> {
  const backend = backendFor(options);
  const build = generatorBuilder(checkpoint, backend, options);
  if (options.device === "cuda") await checkCuda();
  const built = await build();
  return new AddonGenerator(built.facts, await AddonModel.load(backend, built, options));
}

/** As `loadGeneratorEngine`. */
export async function loadEncoderEngine(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: EngineLoading,
): Promise<EncoderEngine> {
  const backend = backendFor(options);
  const build = encoderBuilder(checkpoint, head, backend, options);
  if (options.device === "cuda") await checkCuda();
  const built = await build();
  return new AddonEncoder(built.facts, head, await AddonModel.load(backend, built, options));
}

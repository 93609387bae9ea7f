// The bound runtime: the addon drives ONNX Runtime off the main thread, with the K/V in place. In int8 it runs its
// own operators, and otherwise stock ones on a device.

import type { Checkpoint } from "../../checkpoint/types.js";
import { boundLowering } from "../backends/native/index.js";
import { encoderBuilder, generatorBuilder } from "../graphs/build.js";
import { deviceLowering } from "../backends/cuda/index.js";
import type { EncoderHead } from "../../models/model.js";
import type { EncoderEngine, EngineLoading, GeneratorEngine } from "../engine.js";
import { BoundEncoder } from "./encoder.js";
import { BoundGenerator } from "./generator.js";
import { BoundModel } from "./model.js";

const loweringFor = ({ precision }: EngineLoading) => (precision === "int8" ? boundLowering : deviceLowering);

export async function loadBoundGenerator(checkpoint: Checkpoint, options: EngineLoading): Promise<GeneratorEngine> {
  options.signal?.throwIfAborted();
  const built = await generatorBuilder(checkpoint, loweringFor(options), options)();
  return new BoundGenerator(built.facts, await BoundModel.load(built, options));
}

export async function loadBoundEncoder(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: EngineLoading,
): Promise<EncoderEngine> {
  options.signal?.throwIfAborted();
  const built = await encoderBuilder(checkpoint, head, loweringFor(options), options)();
  return new BoundEncoder(built.facts, head, await BoundModel.load(built, options));
}

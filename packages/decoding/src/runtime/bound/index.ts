// The bound runtime: the addon drives ONNX Runtime off the main thread, with its own operators and the K/V in place.

import type { Checkpoint } from "../../checkpoint/types.js";
import { boundLowering } from "../../graph/bound/index.js";
import { encoderBuilder, generatorBuilder } from "../../graph/build.js";
import type { EncoderEngine, EncoderHead, GeneratorEngine } from "../engine.js";
import type { LoadOptions } from "../load.js";
import { BoundEncoder } from "./encoder.js";
import { BoundGenerator } from "./generator.js";
import { BoundModel } from "./model.js";

export async function loadBoundGenerator(checkpoint: Checkpoint, options: LoadOptions): Promise<GeneratorEngine> {
  options.signal?.throwIfAborted();
  const { folder, facts } = await generatorBuilder(checkpoint, boundLowering, options)();
  return new BoundGenerator(facts, await BoundModel.load(folder, options, facts));
}

export async function loadBoundEncoder(
  checkpoint: Checkpoint,
  head: EncoderHead,
  options: LoadOptions,
): Promise<EncoderEngine> {
  options.signal?.throwIfAborted();
  const { folder, facts } = await encoderBuilder(checkpoint, head, boundLowering, options)();
  return new BoundEncoder(facts, head, await BoundModel.load(folder, options));
}

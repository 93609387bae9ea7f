// From a checkpoint to graphs in the cache.

import { join } from "node:path";
import type { Checkpoint, CheckpointOptions, Weights } from "../../checkpoint/types.js";
import { describeEncoder, describeGenerator } from "../../models/architectures/index.js";
import {
  type EncoderFacts,
  type EncoderHead,
  encoderFacts,
  type GeneratorFacts,
  generatorFacts,
  type Precision,
} from "../../models/model.js";
import { type Built, cached } from "./cache.js";
import { Build, type Lowering } from "./lowering.js";
import { WEIGHTS_FILE, WeightFile } from "./weight-file.js";

export interface BuildOptions extends Pick<CheckpointOptions, "signal" | "onProgress"> {
  readonly precision: Precision;
}

/** Checks the config at once. The function that it returns fetches the weights and builds, unless the cache has it. */
export function generatorBuilder(
  checkpoint: Checkpoint,
  lowering: Lowering,
  options: BuildOptions,
): () => Promise<Built<GeneratorFacts>> {
  const describe = describeGenerator(checkpoint);
  return () =>
    buildOnce(checkpoint, "generator", lowering, options, async (weights, build) => {
      const model = describe(weights);
      await lowering.generator(model, build);
      return generatorFacts(model, options.precision);
    });
}

/** As `generatorBuilder`. */
export function encoderBuilder(
  checkpoint: Checkpoint,
  head: EncoderHead,
  lowering: Lowering,
  options: BuildOptions,
): () => Promise<Built<EncoderFacts>> {
  const describe = describeEncoder(checkpoint, head);
  const task = head.kind === "hidden" ? `hidden${head.layer ?? ""}` : head.kind;
  return () =>
    buildOnce(checkpoint, task, lowering, options, async (weights, build) => {
      const model = describe(weights);
      await lowering.encoder(model, build);
      return encoderFacts(model, options.precision);
    });
}

function buildOnce<Facts>(
  checkpoint: Checkpoint,
  task: string,
  lowering: Lowering,
  options: BuildOptions,
  write: (weights: Weights, build: Build) => Promise<Facts>,
): Promise<Built<Facts>> {
  const { precision, signal } = options;
  const key = { model: checkpoint.name, fingerprint: checkpoint.fingerprint, task, precision, lowering: lowering.name };
  const build = async (folder: string) => {
    const weights = await checkpoint.openWeights();
    let file: WeightFile | undefined;
    try {
      file = await WeightFile.create(join(folder, WEIGHTS_FILE));
      return await write(watched(weights, checkpoint.name, options), new Build(folder, file, precision));
    } finally {
      await file?.close();
      await weights.close();
    }
  };
  return cached(key, build, signal);
}

/** Reports progress, and heeds an abort, at each read. A description asks for the shape of all that will be read. */
function watched(weights: Weights, model: string, { signal, onProgress }: BuildOptions): Weights {
  const wanted = new Set<string>();
  const done = new Set<string>();
  return {
    names: weights.names,
    shape(name) {
      wanted.add(name);
      return weights.shape(name);
    },
    async read(name) {
      signal?.throwIfAborted();
      const values = await weights.read(name);
      if (!done.has(name)) onProgress?.({ stage: "build", name: model, done: done.add(name).size, total: wanted.size });
      return values;
    },
    close: () => weights.close(),
  };
}

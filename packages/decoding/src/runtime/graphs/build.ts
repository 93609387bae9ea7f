// From a checkpoint to graphs in the cache.

import { join } from "node:path";
import type { Checkpoint, CheckpointOptions } from "../../checkpoint/types.js";
import { architectureFor } from "../../models/architectures/index.js";
import { type EncoderHead, encoderFacts, generatorFacts, type Precision } from "../../models/model.js";
import { type Parameters, StoredParameters } from "../../models/parameters.js";
import { type Built, cached } from "./cache.js";
import { Build, type Lowering } from "./lowering.js";
import { WEIGHTS_FILE, WeightFile } from "./weight-file.js";

export interface BuildOptions extends Pick<CheckpointOptions, "signal" | "onProgress"> {
  readonly precision: Precision;
  readonly longContext?: boolean;
}

/** Checks the config at once. The function that it returns fetches the weights and builds, unless the cache has it. */
export function generatorBuilder(checkpoint: Checkpoint, lowering: Lowering, options: BuildOptions) {
  const { generator, prefix } = architectureFor(checkpoint, "generator");
  const { longContext } = options;
  const describe = generator!({ ...checkpoint, longContext });
  const task = longContext ? "long-generator" : "generator";
  return builder(checkpoint, { task, prefix }, lowering, options, async (parameters, build) => {
    const model = describe(parameters);
    await lowering.generator(model, build);
    return generatorFacts(model, options.precision);
  });
}

/** As `generatorBuilder`. */
export function encoderBuilder(checkpoint: Checkpoint, head: EncoderHead, lowering: Lowering, options: BuildOptions) {
  const { encoder, prefix } = architectureFor(checkpoint, head.kind);
  const describe = encoder!(checkpoint, head);
  const task = head.kind === "hidden" ? `hidden${head.layer ?? ""}` : head.kind;
  return builder(checkpoint, { task, prefix }, lowering, options, async (parameters, build) => {
    const model = describe(parameters);
    await lowering.encoder(model, build);
    return encoderFacts(model, options.precision);
  });
}

function builder<Facts>(
  checkpoint: Checkpoint,
  { task, prefix }: { task: string; prefix: string },
  lowering: Lowering,
  { precision, signal, onProgress }: BuildOptions,
  write: (parameters: Parameters, build: Build) => Promise<Facts>,
): () => Promise<Built<Facts>> {
  const { name, fingerprint } = checkpoint;
  const build = async (folder: string) => {
    const done = new Set<string>();
    const onRead = (tensor: string, total: number) => {
      signal?.throwIfAborted();
      if (!done.has(tensor)) onProgress?.({ stage: "build", name, done: done.add(tensor).size, total });
    };
    await using weights = await checkpoint.openWeights();
    const file = await WeightFile.create(join(folder, WEIGHTS_FILE));
    const parameters = new StoredParameters(name, weights, prefix, onRead);
    return await write(parameters, new Build(folder, file, precision)).finally(() => file.close());
  };
  return () => cached({ model: name, fingerprint, task, precision, lowering: lowering.name }, build, signal);
}

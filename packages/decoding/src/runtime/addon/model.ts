import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type ModelHandle, nativeModel, SteerbeamError, type StepReport } from "@steerbeam/core-native";
import type { Built } from "../graphs/cache.js";
import { graphPath } from "../graphs/lowering.js";
import type { EncoderFacts, GeneratorFacts } from "../../models/model.js";
import { WEIGHTS_FILE } from "../graphs/weight-file.js";
import { ENCODER_GRAPH, STEP_GRAPH } from "../graphs/names.js";
import type { EngineLoading } from "../engine.js";
import { needLibrary } from "./library.js";

/** A model in the addon, whose calls it puts in order. */
export class BoundModel {
  readonly #handle = nativeModel.createModel();
  /** Settles when all the calls made so far have. */
  #served: Promise<unknown> = Promise.resolve();
  #disposal: Promise<void> | undefined;

  private constructor(readonly onDevice: boolean) {}

  /** `folder` holds graphs of the addon's own operators for int8, and otherwise those that stay on a device. */
  static async load(
    { folder, facts }: Built<GeneratorFacts | EncoderFacts>,
    options: EngineLoading,
  ): Promise<BoundModel> {
    const generator = "shape" in facts ? facts : undefined;
    const common = {
      library: needLibrary(),
      layers: generator?.treeLayers.length ?? 0,
      keyHeads: generator?.treeLayers[0]?.keyCount ?? 0,
      headSize: generator?.treeLayers[0]?.size ?? 0,
      trunk: generator?.shape.kind === "decoder-only",
      maxPositions: Math.min(generator?.shape.maxPositions ?? 0, 2 ** 31 - 1),
      threads: options.threads,
      profilePrefix: options.profilePrefix ?? "",
    };
    const model = new BoundModel(options.precision !== "int8");
    try {
      if (model.onDevice) {
        await nativeModel.loadDeviceModel(model.#handle, {
          ...common,
          folder,
          cuda: options.device === "cuda",
          half: options.precision === "fp16",
          width: "shape" in facts ? facts.shape.vocabularySize : facts.width,
        });
      } else {
        await nativeModel.loadModel(model.#handle, {
          ...common,
          weights: join(folder, WEIGHTS_FILE),
          sequenceGraph: await readFile(graphPath(folder, ENCODER_GRAPH)),
          stepGraph: generator ? await readFile(graphPath(folder, STEP_GRAPH)) : new Uint8Array(),
          sourceScale: generator?.crossLayers.at(-1)?.scale ?? 1,
        });
      }
    } catch (cause) {
      throw new SteerbeamError(
        "GRAPH_NOT_LOADED",
        `ONNX Runtime could not load ${folder}: ${(cause as Error).message}. Delete that folder to have it built again.`,
      );
    }
    if (options.signal?.aborted) await model.dispose();
    options.signal?.throwIfAborted();
    return model;
  }

  get disposed(): boolean {
    return this.#disposal !== undefined;
  }

  stepReport(): StepReport {
    return nativeModel.stepReport(this.#handle);
  }

  /** Starts `work` once every earlier call has ended. */
  call<Result>(work: (handle: ModelHandle) => Promise<Result>): Promise<Result> {
    if (this.disposed) {
      return Promise.reject(new SteerbeamError("DISPOSED", "The model was disposed of. Load it again to use it."));
    }
    const result = this.#served.then(() => work(this.#handle)).catch((cause) => this.#rethrow(cause));
    this.#served = result.catch(() => {});
    return result;
  }

  /** Lets the calls already made finish, then frees the model. */
  dispose(): Promise<void> {
    this.#disposal ??= this.call(nativeModel.disposeModel);
    return this.#disposal;
  }

  #rethrow(cause: Error): never {
    if (cause instanceof SteerbeamError) throw cause;
    const overflow = this.onDevice && cause.message.includes("not finite");
    const advice = overflow ? " It may have overflowed in fp16: set `precision` to fp32." : "";
    throw new SteerbeamError("RUNTIME_FAILED", `The model failed to run: ${cause.message}${advice}`, { cause });
  }
}

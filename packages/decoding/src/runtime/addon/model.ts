import { type ModelHandle, nativeModel, SteerbeamError, type StepReport } from "@steerbeam/core-native";
import { hasCode } from "../../checkpoint/system.js";
import type { EncoderFacts, GeneratorFacts } from "../../models/model.js";
import type { Backend } from "../backends/backend.js";
import type { EngineLoading } from "../engine.js";
import type { Built } from "../graphs/cache.js";
import { findLibrary } from "../onnxruntime.js";

const outOfMemory = (what: string, fix: string) =>
  new SteerbeamError("OUT_OF_MEMORY", `There is not enough memory for ${what}. ${fix}`);

/** A model in the addon, whose calls it puts in order. */
export class AddonModel {
  readonly #handle = nativeModel.createModel();
  /** Settles when all the calls made so far have. */
  #served: Promise<unknown> = Promise.resolve();
  #disposal: Promise<void> | undefined;

  private constructor(
    readonly onDevice: boolean,
    /** The size of one of its keys or values. */
    readonly valueBytes: number,
  ) {}

  static async load(
    backend: Backend,
    built: Built<GeneratorFacts | EncoderFacts>,
    options: EngineLoading,
  ): Promise<AddonModel> {
    const generator = "shape" in built.facts ? built.facts : undefined;
    const common = {
      library: findLibrary(),
      layers: generator?.treeLayers.length ?? 0,
      keyHeads: generator?.treeLayers[0]?.keyCount ?? 0,
      headSize: generator?.treeLayers[0]?.size ?? 0,
      floats: options.precision === "fp32",
      prompt: generator?.shape.kind === "decoder-only",
      sourceScale: generator?.crossLayers.at(-1)?.scale,
      maxPositions: Math.min(generator?.shape.maxPositions ?? 0, 2 ** 31 - 1),
      threads: options.threads,
      profilePrefix: options.profilePrefix ?? "",
    };
    const model = new AddonModel(backend.onDevice, common.floats ? 4 : 2);
    await backend.load(model.#handle, built, common, options).catch((cause) => {
      if (hasCode(cause, "ENOMEM")) throw outOfMemory("the model's weights", "Use a smaller model or `precision`.");
      throw new SteerbeamError(
        "GRAPH_NOT_LOADED",
        `ONNX Runtime could not load ${built.folder}: ${cause.message}. Delete that folder to have it built again.`,
      );
    });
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

  /** Starts `work` once every earlier call has ended, or else `atOnce`. */
  call<Result>(work: (handle: ModelHandle) => Promise<Result>, atOnce = false): Promise<Result> {
    if (this.disposed) {
      return Promise.reject(new SteerbeamError("DISPOSED", "The model was disposed of. Load it again to use it."));
    }
    const earlier = this.#served;
    const result = (atOnce ? Promise.resolve() : earlier)
      .then(() => work(this.#handle))
      .catch((cause) => this.#rethrow(cause));
    this.#served = result.catch(() => {}).then(() => earlier);
    return result;
  }

  /** Lets the calls already made finish, then frees the model. */
  dispose(): Promise<void> {
    this.#disposal ??= this.call(nativeModel.disposeModel);
    return this.#disposal;
  }

  #rethrow(cause: Error): never {
    if (cause instanceof SteerbeamError) throw cause;
    if (hasCode(cause as unknown, "ENOMEM")) throw outOfMemory("this input", "Shorten it, or lower `beams`.");
    const overflow = this.onDevice && this.valueBytes === 2 && cause.message.includes("not finite");
    const advice = overflow ? " It may have overflowed in fp16: set `precision` to fp32." : "";
    throw new SteerbeamError("RUNTIME_FAILED", `The model failed to run: ${cause.message}${advice}`, { cause });
  }
}

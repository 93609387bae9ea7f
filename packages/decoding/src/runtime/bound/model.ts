import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type ModelHandle, nativeModel, SteerbeamError } from "@steerbeam/core-native";
import { graphPath } from "../../graph/lowering.js";
import type { GeneratorFacts } from "../../graph/model.js";
import { WEIGHTS_FILE } from "../../graph/onnx/weight-file.js";
import { ENCODER_GRAPH, STEP_GRAPH } from "../../graph/stock/names.js";
import type { LoadOptions } from "../load.js";
import { findLibrary } from "./library.js";

/** A model in the addon, whose calls it puts in order. */
export class BoundModel {
  readonly #handle = nativeModel.createModel();
  /** Settles when all the calls made so far have. */
  #served: Promise<unknown> = Promise.resolve();
  #disposal: Promise<void> | undefined;

  /** With no `generator`, the folder holds an encoder. */
  static async load(folder: string, options: LoadOptions, generator?: GeneratorFacts): Promise<BoundModel> {
    const library = findLibrary();
    if (library === undefined) {
      throw new SteerbeamError(
        "RUNTIME_UNAVAILABLE",
        `onnxruntime-node has no library for the bound runtime on ${process.platform}-${process.arch}. Use the portable runtime.`,
      );
    }
    const model = new BoundModel();
    try {
      await nativeModel.loadModel(model.#handle, {
        library,
        weights: join(folder, WEIGHTS_FILE),
        sequenceGraph: await readFile(graphPath(folder, ENCODER_GRAPH)),
        stepGraph: generator ? await readFile(graphPath(folder, STEP_GRAPH)) : new Uint8Array(),
        layers: generator?.treeLayers.length ?? 0,
        keyHeads: generator?.treeLayers[0]?.keyCount ?? 0,
        headSize: generator?.treeLayers[0]?.size ?? 0,
        trunk: generator?.shape.kind === "decoder-only",
        maxPositions: Math.min(generator?.shape.maxPositions ?? 0, 2 ** 31 - 1),
        sourceScale: generator?.crossLayers.at(-1)?.scale ?? 1,
        threads: options.threads,
        profilePrefix: options.profilePrefix ?? "",
      });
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

  selectMs(): number {
    return nativeModel.selectMs(this.#handle);
  }

  /** Starts `work` once every earlier call has ended. */
  call<Result>(work: (handle: ModelHandle) => Promise<Result>): Promise<Result> {
    if (this.disposed) {
      return Promise.reject(new SteerbeamError("DISPOSED", "The model was disposed of. Load it again to use it."));
    }
    const result = this.#served.then(() => work(this.#handle)).catch(rethrow);
    this.#served = result.catch(() => {});
    return result;
  }

  /** Lets the calls already made finish, then frees the model. */
  dispose(): Promise<void> {
    this.#disposal ??= this.call(nativeModel.disposeModel);
    return this.#disposal;
  }
}

function rethrow(cause: Error): never {
  if (cause instanceof SteerbeamError) throw cause;
  throw new SteerbeamError("RUNTIME_FAILED", `The model failed to run: ${cause.message}`, { cause });
}

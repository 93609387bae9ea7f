import { SteerbeamError } from "@steerbeam/core-native";
import type { Tensor } from "./tensor.js";

/**
 * Checkpoints converted from TensorFlow call a norm's weight and bias gamma and beta. A model that also reads images
 * keeps its text model under one of two prefixes.
 */
export const modernName = (name: string) =>
  name
    .replace(/\.gamma$/, ".weight")
    .replace(/\.beta$/, ".bias")
    .replace(/^model\.language_model\./, "model.")
    .replace(/^language_model\./, "");

/** Named tensors, whatever their shards and storage type. A file is held open from its first read until `close`. */
export class Weights implements AsyncDisposable {
  constructor(
    /** A model or a file, for messages. */
    readonly owner: string,
    readonly tensors: ReadonlyMap<string, Tensor>,
    readonly close: () => Promise<unknown>,
  ) {}

  get names(): string[] {
    return [...this.tensors.keys()];
  }

  /** `undefined` for a tensor that the checkpoint lacks. */
  shape(name: string): readonly number[] | undefined {
    return this.tensors.get(name)?.shape;
  }

  async read(name: string): Promise<Float32Array> {
    if (this.tensors.has(name)) return this.tensors.get(name)!.read();
    const message = `${this.owner} has no tensor ${name}. Check that config.json fits the weights.`;
    throw new SteerbeamError("MISSING_TENSOR", message);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }
}

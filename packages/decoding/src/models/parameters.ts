import { SteerbeamError } from "@steerbeam/core-native";
import type { Tensor } from "../checkpoint/weights/tensor.js";
import { modernName, type Weights } from "../checkpoint/weights/weights.js";

/** A model's tensors, by the names that transformers gives them. */
export interface Parameters {
  has(name: string): boolean;
  /** Tied tensors are stored under any one of their names: the first of `names` that is there counts. */
  get(names: string | readonly string[], shape: readonly number[]): Tensor;
}

/** Several times what the largest models have. With no weights to run out of, a wild config would take all memory. */
const MOST_TENSORS = 10_000;

/** Tensors of whatever shapes are asked for, and none that is optional. They describe a model, and cannot be read. */
export function assumedParameters(model: string): Parameters {
  const tensors = new Map<string, Tensor>();
  const read = () => Promise.reject(new Error(`The weights of ${model} were not opened.`));
  return {
    has: () => false,
    get(names, shape) {
      const candidates = [names].flat();
      const tied = candidates.map((name) => tensors.get(name)).find((tensor) => tensor?.shape.join() === shape.join());
      const tensor = tied ?? { shape, read };
      for (const name of candidates) tensors.set(name, tensor);
      if (tensors.size <= MOST_TENSORS) return tensor;
      const message = `The config.json of ${model} calls for over ${MOST_TENSORS} tensors. Check its number of layers.`;
      throw new SteerbeamError("UNSUPPORTED_CONFIG", message);
    },
  };
}

/** A checkpoint's tensors, checked against the config's shapes. */
export class StoredParameters implements Parameters {
  readonly #storedNames = new Map<string, string>();
  /** One object for each stored tensor, so that a lowering can tell when two uses share it. */
  readonly #tensors = new Map<Tensor, Tensor>();

  /** A model with a head keeps its body under `prefix`, and a bare one does not. Names here leave it out. */
  constructor(
    private readonly model: string,
    private readonly weights: Weights,
    prefix: string,
    /** Called before each read, with the number of tensors that the model uses. */
    private readonly onRead: (name: string, total: number) => void,
  ) {
    for (const stored of weights.names) {
      const name = modernName(stored);
      this.#storedNames.set(name.startsWith(`${prefix}.`) ? name.slice(prefix.length + 1) : name, stored);
    }
  }

  has(name: string): boolean {
    return this.#storedNames.has(name);
  }

  get(names: string | readonly string[], shape: readonly number[]): Tensor {
    const candidates = [names].flat();
    const stored = candidates.map((name) => this.#storedNames.get(name)).find((name) => name !== undefined);
    if (stored === undefined) {
      throw new SteerbeamError(
        "MISSING_TENSOR",
        `${this.model} has no tensor "${candidates[0]}", which its config.json calls for. ` +
          "Check that the config and the weights come from the same model, saved with the head for this task.",
      );
    }
    const actual = this.weights.shape(stored)!;
    if (actual.join() !== shape.join()) {
      throw new SteerbeamError(
        "MISSHAPEN_TENSOR",
        `The tensor "${stored}" of ${this.model} is [${actual.join(", ")}], but config.json calls for ` +
          `[${shape.join(", ")}]. Correct the sizes in config.json, or save the model again with save_pretrained.`,
      );
    }
    const read = async () => {
      this.onRead(stored, this.#tensors.size);
      return this.weights.read(stored);
    };
    const source = this.weights.tensors.get(stored)!;
    if (!this.#tensors.has(source)) this.#tensors.set(source, { shape, read });
    return this.#tensors.get(source)!;
  }
}

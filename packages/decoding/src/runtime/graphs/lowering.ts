import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Tensor } from "../../checkpoint/weights/tensor.js";
import type { EncoderModel, GeneratorModel, Precision } from "../../models/model.js";
import type { OnnxGraph } from "./onnx.js";
import type { Extent, WeightFile } from "./weight-file.js";

/** A way to turn operations into ONNX graphs. Its backend knows those graphs' inputs and outputs. */
export interface Lowering {
  /** Part of the cache's key, so it holds a version: raise that whenever the graphs change. */
  readonly name: string;
  generator(model: GeneratorModel, build: Build): Promise<void>;
  encoder(model: EncoderModel, build: Build): Promise<void>;
}

/** Where a lowering writes. */
export class Build {
  readonly #written = new Map<Tensor, Extent>();

  constructor(
    private readonly folder: string,
    private readonly weights: WeightFile,
    readonly precision: Precision,
  ) {}

  /** Writes bytes to the weight file, or a tensor unless it is there already, and gives their place. */
  async store(data: Tensor | ArrayBufferView): Promise<Extent> {
    if (ArrayBuffer.isView(data)) return this.weights.append(data);
    if (!this.#written.has(data)) this.#written.set(data, await this.weights.append(await data.read()));
    return this.#written.get(data)!;
  }

  save(name: string, graph: OnnxGraph): Promise<void> {
    return writeFile(graphPath(this.folder, name), graph.encode(name));
  }
}

export function graphPath(folder: string, name: string): string {
  return join(folder, `${name}.onnx`);
}

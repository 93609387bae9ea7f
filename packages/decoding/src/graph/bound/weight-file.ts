import { type FileHandle, open } from "node:fs/promises";
import { nativeModel } from "@steerbeam/core-native";

/** The addon maps the file and loads whole cache lines from it. */
const ALIGNMENT = 64;

/** A packed matrix in the file. */
export interface StoredMatrix {
  readonly matrix: number;
  readonly outputs: number;
  readonly inputs: number;
}

/** Writes the one file that holds all of a bound model's weights. Graphs refer to them by offset. */
export class WeightFile {
  readonly #file: FileHandle;
  #size = 0;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async create(path: string): Promise<WeightFile> {
    return new WeightFile(await open(path, "w"));
  }

  /** Resolves to the offset. */
  async add(values: Float32Array | Uint8Array): Promise<number> {
    const offset = this.#size;
    this.#size += Math.ceil(values.byteLength / ALIGNMENT) * ALIGNMENT;
    const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    for (let done = 0; done < bytes.length; ) {
      done += (await this.#file.write(bytes, done, Math.min(bytes.length - done, 2 ** 30), offset + done)).bytesWritten;
    }
    return offset;
  }

  /** `weights` is `[outputs, inputs]`. */
  async addMatrix(weights: Float32Array, outputs: number, biases: Float32Array = new Float32Array()): Promise<StoredMatrix> {
    const inputs = weights.length / outputs;
    return { matrix: await this.add(nativeModel.packMatrix(weights, outputs, inputs, biases)), outputs, inputs };
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}

import { type FileHandle, open } from "node:fs/promises";
import { writeAt } from "../../checkpoint/system.js";

export const WEIGHTS_FILE = "weights.bin";

/** A cache line, so that vector loads from the mapped file never straddle two. */
const ALIGNMENT = 64;

export interface Extent {
  readonly offset: number;
  readonly length: number;
}

/** The external data of a model's graphs. It keeps them under protobuf's 2 GB, and ONNX Runtime maps it into memory. */
export class WeightFile {
  #size = 0;

  private constructor(private readonly file: FileHandle) {}

  static async create(path: string): Promise<WeightFile> {
    return new WeightFile(await open(path, "w"));
  }

  async append({ buffer, byteOffset, byteLength: length }: ArrayBufferView): Promise<Extent> {
    const offset = Math.ceil(this.#size / ALIGNMENT) * ALIGNMENT;
    this.#size = offset + length;
    await writeAt(this.file, new Uint8Array(buffer, byteOffset, length), offset);
    return { offset, length };
  }

  close(): Promise<void> {
    return this.file.close();
  }
}

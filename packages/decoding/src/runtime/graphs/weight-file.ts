import { type FileHandle, open } from "node:fs/promises";

export const WEIGHTS_FILE = "weights.bin";

/** A cache line, so that vector loads from the mapped file never straddle two. */
const ALIGNMENT = 64;
/** One write takes less than 2 GB. */
const MOST_PER_WRITE = 2 ** 30;

export interface Extent {
  readonly offset: number;
  readonly length: number;
}

/** The external data of a model's graphs. It keeps them under protobuf's 2 GB, and ONNX Runtime maps it into memory. */
export class WeightFile {
  readonly #file: FileHandle;
  #size = 0;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async create(path: string): Promise<WeightFile> {
    return new WeightFile(await open(path, "w"));
  }

  async append({ buffer, byteOffset, byteLength: length }: ArrayBufferView): Promise<Extent> {
    const offset = Math.ceil(this.#size / ALIGNMENT) * ALIGNMENT;
    this.#size = offset + length;
    for (let done = 0; done < length; ) {
      const part = new Uint8Array(buffer, byteOffset + done, Math.min(length - done, MOST_PER_WRITE));
      done += (await this.#file.write(part, 0, part.length, offset + done)).bytesWritten;
    }
    return { offset, length };
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}

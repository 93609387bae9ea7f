// Tensors at known places in a file, whichever format told of them.
import type { FileHandle } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { damaged, unreadable } from "../files.js";
import { openDisposable } from "../system.js";
import { FLOAT_TYPES } from "./floats.js";
import { elementsOf, inTurns, type Tensor } from "./tensor.js";
import { Weights } from "./weights.js";

export interface StoredTensor {
  /** As safetensors names it. */
  readonly dtype: string;
  readonly shape: readonly number[];
  /** The byte at which its first element starts. */
  readonly start: number;
  /** For each axis, the elements from one index to the next. Absent where the tensor is row-major. */
  readonly strides?: readonly number[];
}

/** Far below the 2 GB that one read can move, and quick enough to widen without holding up the event loop. */
const CHUNK_ELEMENTS = 1 << 21;

/** The elements from a tensor's first to its last, with those that it steps over. */
export function spanOf({ shape, strides }: Pick<StoredTensor, "shape" | "strides">): number {
  if (strides === undefined || shape.includes(0)) return elementsOf(shape);
  return shape.reduce((span, size, axis) => span + (size - 1) * strides[axis]!, 1);
}

export const openFile = (path: string) =>
  openDisposable(path).catch((error) => Promise.reject(unreadable(path, error)));

export async function readExactly<T extends Uint8Array>(path: string, file: FileHandle, target: T, position: number) {
  for (let at = 0; at < target.length; ) {
    const { bytesRead } = await file.read(target, at, target.length - at, position + at);
    if (bytesRead === 0) throw damaged(path, `it is cut off after ${position + at} bytes`);
    at += bytesRead;
  }
  return target;
}

/** The first eight bytes of a file of weights. */
export async function readLead(path: string, file: FileHandle): Promise<Buffer> {
  const lead = await readExactly(path, file, Buffer.alloc(8), 0);
  if (lead.toString("latin1") !== "version ") return lead;
  throw new SteerbeamError("DAMAGED_FILE", `${path} is a Git LFS pointer, not the weights. Run "git lfs pull" there.`);
}

/** Reads nothing yet. Names that are tied to the same values get the same `Tensor`. */
export function storedWeights(path: string, entries: readonly (readonly [string, StoredTensor])[]): Weights {
  let file: Promise<FileHandle> | undefined;

  async function read(name: string, stored: StoredTensor): Promise<Float32Array> {
    const type = FLOAT_TYPES.get(stored.dtype);
    if (type === undefined) {
      throw new SteerbeamError(
        "UNSUPPORTED_CHECKPOINT",
        `${name} in ${path} is stored as ${stored.dtype}, and only ${[...FLOAT_TYPES.keys()].join(", ")} are ` +
          "read. Use the model as it was before it was quantised.",
      );
    }
    file ??= openFile(path);
    const values = new Float32Array(spanOf(stored));
    const scratch = type.widen && new ArrayBuffer(Math.min(values.length, CHUNK_ELEMENTS) * type.bytes);
    for (let at = 0; at < values.length; at += CHUNK_ELEMENTS) {
      const part = values.subarray(at, at + CHUNK_ELEMENTS);
      const bytes = new Uint8Array(scratch ?? values.buffer, scratch ? 0 : part.byteOffset, part.length * type.bytes);
      await readExactly(path, await file, bytes, stored.start + at * type.bytes);
      if (scratch) type.widen?.(scratch, part);
    }
    return stored.strides && values.length > 0 ? gather(values, stored.shape, stored.strides) : values;
  }

  const [tensors, byPlace] = [new Map<string, Tensor>(), new Map<string, Tensor>()];
  for (const [name, stored] of entries) {
    const place = JSON.stringify(stored);
    if (!byPlace.has(place)) byPlace.set(place, { shape: stored.shape, read: () => read(name, stored) });
    tensors.set(name, byPlace.get(place)!);
  }
  return new Weights(path, tensors, async () => (await file?.catch(() => {}))?.close());
}

/** The row-major copy of a view into `span`. */
async function gather(span: Float32Array, shape: readonly number[], strides: readonly number[]): Promise<Float32Array> {
  const values = new Float32Array(elementsOf(shape));
  const [columns, step] = [shape.at(-1)!, strides.at(-1)!];
  await inTurns(values.length / columns, columns, (from, to) => {
    for (let row = from; row < to; row++) {
      let first = 0;
      for (let axis = shape.length - 2, rest = row; axis >= 0; axis--) {
        first += (rest % shape[axis]!) * strides[axis]!;
        rest = Math.floor(rest / shape[axis]!);
      }
      for (let column = 0; column < columns; column++) values[row * columns + column] = span[first + column * step]!;
    }
  });
  return values;
}

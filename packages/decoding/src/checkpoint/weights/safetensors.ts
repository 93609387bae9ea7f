import { type FileHandle, open } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { damaged, parseJson, unreadable } from "../files.js";
import { FLOAT_TYPES } from "./floats.js";
import { Weights } from "./weights.js";

const count = z.int().nonnegative();
const tensorSchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });
const headerSchema = z.object({ __metadata__: z.unknown().optional() }).catchall(tensorSchema);
type Entry = z.infer<typeof tensorSchema>;

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
/** Far below the 2 GB that one read can move, and quick enough to widen without holding up the event loop. */
const CHUNK_ELEMENTS = 1 << 21;

/** A file is a little-endian u64, a JSON header of that many bytes, and the tensors. They are listed in file order. */
export async function openSafetensors(path: string): Promise<Weights & { readonly metadata: unknown }> {
  const openFile = () => open(path).catch((error) => Promise.reject(unreadable(path, error)));
  await using header = await openFile();
  const { entries, dataStart, metadata } = await readHeader(path, header);
  let file: Promise<FileHandle> | undefined;

  async function read(name: string, entry: Entry): Promise<Float32Array> {
    const type = FLOAT_TYPES.get(entry.dtype);
    if (type === undefined) {
      throw new SteerbeamError(
        "UNSUPPORTED_CHECKPOINT",
        `${name} in ${path} is stored as ${entry.dtype}, and only ${[...FLOAT_TYPES.keys()].join(", ")} are ` +
          "read. Use the model as it was before it was quantised.",
      );
    }
    file ??= openFile();
    const values = new Float32Array(elementsOf(entry));
    const scratch = type.widen && new ArrayBuffer(Math.min(values.length, CHUNK_ELEMENTS) * type.bytes);
    for (let at = 0; at < values.length; at += CHUNK_ELEMENTS) {
      const part = values.subarray(at, at + CHUNK_ELEMENTS);
      const bytes = new Uint8Array(scratch ?? values.buffer, scratch ? 0 : part.byteOffset, part.length * type.bytes);
      await readExactly(path, await file, bytes, dataStart + entry.data_offsets[0] + at * type.bytes);
      if (scratch) type.widen?.(scratch, part);
    }
    return values;
  }

  const tensors = new Map(
    entries.map(([name, entry]) => [name, { shape: entry.shape, read: () => read(name, entry) }]),
  );
  return Object.assign(new Weights(path, tensors, async () => (await file?.catch(() => {}))?.close()), { metadata });
}

const elementsOf = ({ shape }: Entry) => shape.reduce((product, size) => product * size, 1);

async function readHeader(path: string, handle: FileHandle) {
  const { size } = await handle.stat();
  const lead = await readExactly(path, handle, Buffer.alloc(8), 0);
  if (lead.toString("latin1") === "version ") {
    throw new SteerbeamError(
      "DAMAGED_FILE",
      `${path} is a Git LFS pointer, not the weights. Run "git lfs pull" there.`,
    );
  }
  const dataStart = 8 + Number(lead.readBigUInt64LE());
  if (dataStart > Math.min(size, MAX_HEADER_BYTES)) {
    throw damaged(path, `its safetensors header claims ${lead.readBigUInt64LE()} bytes, in a file of ${size}`);
  }
  const json = await readExactly(path, handle, Buffer.alloc(dataStart - 8), 8);
  const { __metadata__: metadata, ...named } = parseJson(json.toString(), headerSchema, `The header of ${path}`);
  const entries = Object.entries(named).sort(
    ([, { data_offsets: a }], [, { data_offsets: b }]) => a[0] - b[0] || a[1] - b[1],
  );
  let end = 0;
  for (const [name, tensor] of entries) {
    const [from, to] = tensor.data_offsets;
    const bytes = FLOAT_TYPES.get(tensor.dtype)?.bytes;
    if (from !== end || to < from || (bytes !== undefined && to - from !== bytes * elementsOf(tensor))) {
      throw damaged(path, `its header gives ${name} offsets that do not fit its shape or its neighbours`);
    }
    end = to;
  }
  if (dataStart + end > size) throw damaged(path, `it is cut off after ${size} of ${dataStart + end} bytes`);
  if (dataStart + end < size) throw damaged(path, `its last ${size - dataStart - end} bytes belong to no tensor`);
  return { entries, dataStart, metadata };
}

async function readExactly<T extends Uint8Array>(path: string, handle: FileHandle, target: T, position: number) {
  for (let at = 0; at < target.length; ) {
    const { bytesRead } = await handle.read(target, at, target.length - at, position + at);
    if (bytesRead === 0) throw damaged(path, `it is cut off after ${position + at} bytes`);
    at += bytesRead;
  }
  return target;
}

import type { FileHandle } from "node:fs/promises";
import { z } from "zod";
import { damaged, parseJson } from "../files.js";
import { FLOAT_TYPES } from "./floats.js";
import { openFile, readExactly, readLead, storedWeights } from "./stored.js";
import { elementsOf } from "./tensor.js";
import type { Weights } from "./weights.js";

const count = z.int().nonnegative();
const tensorSchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });
const headerSchema = z.object({ __metadata__: z.unknown().optional() }).catchall(tensorSchema);

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

/** A file is a little-endian u64, a JSON header of that many bytes, and the tensors. They are listed in file order. */
export async function openSafetensors(path: string): Promise<Weights & { readonly metadata: unknown }> {
  await using file = await openFile(path);
  const { entries, dataStart, metadata } = await readHeader(path, file);
  const tensors = entries.map(
    ([name, { dtype, shape, data_offsets }]) => [name, { dtype, shape, start: dataStart + data_offsets[0] }] as const,
  );
  return Object.assign(storedWeights(path, tensors), { metadata });
}

async function readHeader(path: string, handle: FileHandle) {
  const { size } = await handle.stat();
  const lead = await readLead(path, handle);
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
    if (from !== end || to < from || (bytes !== undefined && to - from !== bytes * elementsOf(tensor.shape))) {
      throw damaged(path, `its header gives ${name} offsets that do not fit its shape or its neighbours`);
    }
    end = to;
  }
  if (dataStart + end > size) throw damaged(path, `it is cut off after ${size} of ${dataStart + end} bytes`);
  if (dataStart + end < size) throw damaged(path, `its last ${size - dataStart - end} bytes belong to no tensor`);
  return { entries, dataStart, metadata };
}

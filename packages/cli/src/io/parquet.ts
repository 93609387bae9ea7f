// Parquet, one row group at a time.
import { createWriteStream } from "node:fs";
import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { type AsyncBuffer, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { atRow, badEntry, type Entry, entryOf, MAX_ROW_BYTES, OVER_ROW_LIMIT } from "./entry.js";
import { fileError } from "./file-error.js";

/** Values as JSON would hold them. Long integers keep their digits, as strings. */
function asJson(this: Record<string, unknown>, _key: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (ArrayBuffer.isView(value)) return Array.from(value as Float64Array);
  return value ?? null;
}

function entryFor(value: unknown, number: number, name: string): Entry {
  const json = JSON.stringify(value, asJson);
  if (Buffer.byteLength(json) > MAX_ROW_BYTES) return badEntry(atRow(number), name, OVER_ROW_LIMIT, "ROW_TOO_LARGE");
  return entryOf(JSON.parse(json), atRow(number), name);
}

async function* rowsOf(path: string, name: string): AsyncGenerator<Entry[]> {
  const handle = await open(path);
  try {
    const { size } = await handle.stat();
    const file: AsyncBuffer = {
      byteLength: size,
      async slice(start, end = size) {
        if (start < 0 || end > size) throw new Error("it points past its own end");
        const bytes = new Uint8Array(end - start);
        await handle.read(bytes, 0, bytes.length, start);
        return bytes.buffer;
      },
    };
    const metadata = await parquetMetadataAsync(file);
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rowEnd = rowStart + Number(group.num_rows);
      const rows = await parquetReadObjects({ file, metadata, compressors, rowStart, rowEnd });
      for (const [index, row] of rows.entries()) yield [entryFor(row, rowStart + index + 1, name)];
      rowStart = rowEnd;
    }
  } catch (cause) {
    const message = `${name} cannot be read as Parquet (${(cause as Error).message}). Export or download it again.`;
    throw new SteerbeamError("INVALID_INPUT", message, { cause });
  } finally {
    await handle.close();
  }
}

/** A Parquet file's index is at its end, so a stream is saved to a temporary file first. */
export async function* parquetRows(source: string | AsyncIterable<Buffer>, name: string): AsyncGenerator<Entry[]> {
  if (typeof source === "string") return yield* rowsOf(source, name);
  const folder = await mkdtemp(join(tmpdir(), "steerbeam-"));
  try {
    const path = join(folder, "input.parquet");
    await pipeline(source, createWriteStream(path)).catch((cause) => {
      throw cause instanceof SteerbeamError ? cause : fileError("write", path, cause);
    });
    yield* rowsOf(path, name);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

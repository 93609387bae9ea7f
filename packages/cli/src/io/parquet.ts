// Parquet, one row group at a time.
import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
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

/** A Parquet file's index is at its end, so a stream is saved first, to an unlinked file that a kill cannot leave behind. */
async function spool(chunks: AsyncIterable<Buffer>): Promise<FileHandle> {
  const path = join(tmpdir(), `steerbeam-${randomUUID()}.parquet`);
  let handle: FileHandle | undefined;
  try {
    handle = await open(path, "wx+", 0o600);
    await unlink(path);
    await writeFile(handle, chunks);
    return handle;
  } catch (cause) {
    await handle?.close();
    throw cause instanceof SteerbeamError ? cause : fileError("write", path, cause);
  }
}

export async function* parquetRows(source: string | AsyncIterable<Buffer>, name: string): AsyncGenerator<Entry[]> {
  const handle = await (typeof source === "string" ? open(source) : spool(source));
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

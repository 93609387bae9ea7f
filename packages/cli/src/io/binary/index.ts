// Reads Parquet and .xlsx in a child process, because a damaged file can hang their libraries or exhaust memory.
import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SteerbeamError } from "@steerbeam/metrics";
import { Child } from "../../rpc.js";
import { atRow, badEntry, type Entry, entryOf, OVER_ROW_LIMIT } from "../entry.js";
import { fileError } from "../file-error.js";
import type { Line } from "../lines.js";
import type { Format } from "./child.js";
import type { Decoded, Request } from "./decoded.js";

/** A path, or the bytes of a stream. */
type Source = string | AsyncIterable<Buffer>;

/** Both formats keep their index at the end, so a stream is saved first, to an unlinked file that no kill leaves behind. */
async function spool(chunks: AsyncIterable<Buffer>): Promise<FileHandle> {
  const path = join(tmpdir(), `steerbeam-${randomUUID()}`);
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

async function* batches(format: Format, source: Source, request: Request, warn: (message: string) => void) {
  const handle = await (typeof source === "string" ? open(source) : spool(source));
  const problem = "is damaged, or needs far more time or memory than its size explains. Export or download it again.";
  const onEnd = () => new SteerbeamError("INVALID_INPUT", `${request.name} ${problem}`);
  const child = new Child<typeof import("./child.js")>(new URL("child.js", import.meta.url), onEnd, {
    stdin: handle.fd,
    stderr: "ignore",
  });
  try {
    await handle.close();
    await child.call.open(format, request);
    for (;;) {
      if (child.ended) throw onEnd();
      const batch = await child.call.next();
      if (batch.length === 0) return;
      for (const each of batch) if ("warning" in each) warn(each.warning);
      yield batch.filter((each) => "number" in each);
    }
  } finally {
    child.stop();
  }
}

const failureOf = ({ number, problem, code }: Extract<Decoded, { number: number }>, name: string) =>
  badEntry(atRow(number), name, problem ?? OVER_ROW_LIMIT, code ?? "ROW_TOO_LARGE");

export async function* parquetRows(source: Source, request: Request, warn: (message: string) => void) {
  for await (const batch of batches("parquet", source, request, warn)) {
    yield batch.map(
      (row): Entry =>
        row.text ? entryOf(JSON.parse(row.text), atRow(row.number), request.name) : failureOf(row, request.name),
    );
  }
}

/** Each of the sheet's rows as a CSV record, so that the table reader finds the header and reads the cells. */
export async function* workbookLines(source: Source, request: Request, warn: (message: string) => void) {
  for await (const batch of batches("xlsx", source, request, warn)) {
    yield batch.map(
      (row): Line =>
        row.text ? { ...atRow(row.number), text: row.text } : { text: "", ...failureOf(row, request.name) },
    );
  }
}

import { constants } from "node:fs";
import { type FileHandle, mkdir, open, rename } from "node:fs/promises";
import { dirname } from "node:path";
import type { CheckpointOptions } from "../types.js";
import { matchesEtag } from "./checksum.js";
import { type HubClient, type RemoteFile, TransientError } from "./client.js";

const REPORT_EVERY_MS = 100;

/** Fetches `file` to `path`, which appears only when whole and checked. What an earlier run fetched is kept. */
export async function download(
  client: HubClient,
  file: RemoteFile,
  path: string,
  { signal, onProgress }: CheckpointOptions,
): Promise<void> {
  // Not Python's `<etag>.incomplete`, since its lock and ours do not exclude each other.
  const draft = `${path}.steerbeam.incomplete`;
  await mkdir(dirname(path), { recursive: true });
  const handle = await open(draft, constants.O_WRONLY | constants.O_CREAT);
  let done = 0;
  const report = (total: number) => onProgress?.({ stage: "download", name: file.name, done, total });

  async function receive(): Promise<void> {
    const { start, chunks } = await client.fetch(file, file.size === undefined ? 0 : done, signal);
    done = start;
    let reportedAt = Number.NEGATIVE_INFINITY;
    for await (const chunk of chunks) {
      if (performance.now() - reportedAt >= REPORT_EVERY_MS) {
        reportedAt = performance.now();
        report(file.size ?? done + chunk.length);
      }
      await writeAll(handle, chunk, done);
      done += chunk.length;
    }
  }

  async function attempt(): Promise<void> {
    if (file.size === undefined || done < file.size) await receive();
    if (done < (file.size ?? 0)) throw new TransientError(`${file.name} ended after ${done} of ${file.size} bytes`);
    await handle.truncate(done);
    if (done === (file.size ?? done) && ((await matchesEtag(draft, file.etag, signal)) ?? true)) return;
    done = 0;
    await handle.truncate(0);
    throw new TransientError(`${file.name} does not match its checksum`);
  }

  try {
    done = (await handle.stat()).size;
    await client.persist(attempt, signal, () => done);
    // Weights are not hashed again, so they must not be published while a power cut could still leave holes in them.
    await handle.datasync();
  } finally {
    await handle.close();
  }
  await rename(draft, path);
  report(done);
}

async function writeAll(handle: FileHandle, chunk: Buffer, position: number): Promise<void> {
  for (let at = 0; at < chunk.length; ) {
    at += (await handle.write(chunk, at, chunk.length - at, position + at)).bytesWritten;
  }
}

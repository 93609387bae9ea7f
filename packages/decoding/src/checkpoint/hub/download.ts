import { createHash } from "node:crypto";
import { constants } from "node:fs";
import { mkdir, open, rename, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { digestOf, flush, whenFree, writeAt } from "../system.js";
import type { CheckpointOptions } from "../types.js";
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
      await writeAt(handle, chunk, done);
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
    await client.retry(attempt, signal, () => done);
    // Weights are not hashed again, so they must not be published while a power cut could still leave holes in them.
    await flush(handle);
  } finally {
    await handle.close();
  }
  await whenFree(() => rename(draft, path));
  report(done);
}

/** The hub's ETag is the SHA-256 of a large file and the git object id of a small one. `undefined` for other ETags. */
export async function matchesEtag(path: string, etag: string, signal?: AbortSignal): Promise<boolean | undefined> {
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(etag)) return undefined;
  const hash =
    etag.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${(await stat(path)).size}\0`);
  return (await digestOf(path, hash, signal)) === etag;
}

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";

/** The hub's ETag is the SHA-256 of a large file and the git object id of a small one. `undefined` for other ETags. */
export async function matchesEtag(path: string, etag: string, signal?: AbortSignal): Promise<boolean | undefined> {
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(etag)) return undefined;
  const hash =
    etag.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${(await stat(path)).size}\0`);
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) {
    signal?.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest("hex") === etag;
}

import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { SteerbeamError } from "@steerbeam/core-native";

/** Whether `error` is a system error with one of these codes. */
export function hasCode(error: unknown, ...codes: readonly string[]): error is NodeJS.ErrnoException {
  return error instanceof Error && "code" in error && codes.includes(error.code as string);
}

export function messageOf(error: unknown): string {
  // A connection that failed on every address is an AggregateError with no message of its own.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The result of a file operation, or `undefined` where there is no such file. */
export function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  return operation.catch((error) => (hasCode(error, "ENOENT", "ENOTDIR") ? undefined : Promise.reject(error)));
}

/** Waits; an abort ends the wait with the signal's own reason. */
export async function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

export const remove = (path: string) => rm(path, { recursive: true, force: true });

/** An atomic write: `write` makes a file or a folder under a temporary name, and `move` then gives it `path`. */
export async function publish<T>(path: string, write: (draft: string) => Promise<T>, move = rename): Promise<T> {
  const draft = `${path}.unfinished-${randomBytes(6).toString("hex")}`;
  await mkdir(dirname(path), { recursive: true });
  try {
    const result = await write(draft);
    await move(draft, path);
    return result;
  } finally {
    await remove(draft);
  }
}

/** One write may take only a part of the bytes, and never takes 2 GB. */
export async function writeAt(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let at = 0; at < bytes.length; ) {
    at += (await file.write(bytes, at, Math.min(bytes.length - at, 2 ** 30), position + at)).bytesWritten;
  }
}

export async function digestOf(path: string, hash = createHash("sha256"), signal?: AbortSignal): Promise<string> {
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) {
    signal?.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest("hex");
}

/** Empty for a folder that is missing. */
export const namesIn = async (folder: string) => ((await unlessMissing(readdir(folder))) ?? []).sort();

/** The size of a file or a folder. Links count as nothing. */
export async function bytesUnder(path: string): Promise<number> {
  const status = await unlessMissing(lstat(path));
  if (!status?.isDirectory()) return status?.isFile() ? status.size : 0;
  const sizes = await Promise.all((await namesIn(path)).map((name) => bytesUnder(join(path, name))));
  return sizes.reduce((sum, bytes) => sum + bytes, 0);
}

/** Rethrows, and explains a failure to write to the cache in `folder`. `howToMove` names its variable. */
export function explainCacheError(cause: unknown, folder: string, howToMove: string): never {
  if (!hasCode(cause, "ENOSPC", "EDQUOT", "EFBIG", "EACCES", "EPERM", "EROFS", "ENOTDIR", "EEXIST")) throw cause;
  const room = cause.code === "EFBIG" ? "Raise the limit on a file's size (ulimit -f)" : "Free some space there";
  const fix = `${room}, or ${howToMove} to another folder.`;
  throw new SteerbeamError("CACHE_UNWRITABLE", `Cannot write to ${folder} (${cause.message}). ${fix}`, { cause });
}

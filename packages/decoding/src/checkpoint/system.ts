import { createHash, randomBytes } from "node:crypto";
import { createReadStream, fdatasync } from "node:fs";
import { type FileHandle, lstat, mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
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

/** They add up to about five seconds. */
const BUSY_WAITS_MS = [10, 20, 40, 80, 160, 320, 640, 1280, 2560];

/**
 * Windows refuses a file for a moment while a virus scanner or another process has it open, or is deleting it. The
 * codes are those of a lasting refusal, so only trying again tells the two apart.
 */
export async function whenFree<T>(operation: () => Promise<T>): Promise<T> {
  for (const wait of process.platform === "win32" ? BUSY_WAITS_MS : []) {
    try {
      return await operation();
    } catch (error) {
      if (!hasCode(error, "EPERM", "EACCES", "EBUSY")) throw error;
      await setTimeout(wait);
    }
  }
  return operation();
}

export const remove = (path: string) => whenFree(() => rm(path, { recursive: true, force: true }));

/** An atomic write: `write` makes a file or a folder under a temporary name, and `move` then gives it `path`. */
export async function publish<T>(path: string, write: (draft: string) => Promise<T>, move = rename): Promise<T> {
  const draft = `${path}.unfinished-${randomBytes(6).toString("hex")}`;
  await mkdir(dirname(path), { recursive: true });
  try {
    const result = await write(draft);
    await whenFree(() => move(draft, path));
    return result;
  } finally {
    await remove(draft);
  }
}

/** For `await using`. Yarn's Plug'n'Play puts handles of its own in place of Node's, and they are not disposable. */
export async function openDisposable(path: string, flags?: string): Promise<FileHandle> {
  const file = await open(path, flags);
  return Object.assign(file, { [Symbol.asyncDispose]: () => file.close() });
}

/** Waits until the file's content is on the disk. Yarn's handles have no `datasync` either. */
export const flush = (file: FileHandle): Promise<void> => promisify(fdatasync)(file.fd);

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

/** The size of a file or a folder. Symbolic links count as nothing, and a file with several names counts once. */
export async function bytesUnder(path: string, counted = new Set<bigint>()): Promise<number> {
  const status = await unlessMissing(lstat(path, { bigint: true }));
  if (!status?.isDirectory()) {
    if (!status?.isFile() || counted.has(status.ino)) return 0;
    if (status.nlink > 1) counted.add(status.ino);
    return Number(status.size);
  }
  const sizes = await Promise.all((await namesIn(path)).map((name) => bytesUnder(join(path, name), counted)));
  return sizes.reduce((sum, bytes) => sum + bytes, 0);
}

/** Windows neither removes nor replaces a file that a process has mapped. */
export const isInUse = (error: unknown): boolean =>
  hasCode(error, "EBUSY") || (process.platform === "win32" && hasCode(error, "EPERM"));

/** Rethrows, and explains a failure to write to the cache in `folder`. `howToMove` names its variable. */
export function explainCacheError(cause: unknown, folder: string, howToMove: string): never {
  if (!hasCode(cause, "ENOSPC", "EDQUOT", "EFBIG", "EACCES", "EPERM", "EBUSY", "EROFS", "ENOTDIR", "EEXIST")) {
    throw cause;
  }
  const room = cause.code === "EFBIG" ? "Raise the limit on a file's size (ulimit -f)" : "Free some space there";
  const fix = `${isInUse(cause) ? "Close any program that has the model loaded" : room}, or ${howToMove} to another folder.`;
  throw new SteerbeamError("CACHE_UNWRITABLE", `Cannot write to ${folder} (${cause.message}). ${fix}`, { cause });
}

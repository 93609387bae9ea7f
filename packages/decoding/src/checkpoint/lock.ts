import { randomUUID } from "node:crypto";
import { mkdir, readFile, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { hasCode, pause, remove, unlessMissing, whenFree } from "./system.js";

const POLL_MS = 100;
const HEARTBEAT_MS = 1_000;
/** A lock with no heartbeat for this long is stale. This covers holders on other hosts, and worker threads. */
const STALE_MS = 15_000;

/**
 * Runs `work` while no other process or thread holds the lock file at `path`.
 *
 * The lock only saves repeated work. A holder that blocks its event loop for long loses it, so `work` must still write
 * its result atomically.
 */
export async function withLock<T>(
  path: string,
  work: () => Promise<T>,
  { signal }: { readonly signal?: AbortSignal } = {},
): Promise<T> {
  const holder = `${process.pid} ${hostname()} ${randomUUID()}`;
  signal?.throwIfAborted();
  await mkdir(dirname(path), { recursive: true });
  while (!(await claim(path, holder))) {
    if (!(await clearAbandoned(path, holder))) await pause(POLL_MS, signal);
  }
  const heartbeat = setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS).unref();
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    if ((await holderOf(path)) === holder) await remove(path);
  }
}

const holderOf = (path: string) => unlessMissing(whenFree(() => readFile(path, "utf8")));

async function claim(path: string, holder: string): Promise<boolean> {
  try {
    await whenFree(() => writeFile(path, holder, { flag: "wx" }));
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

async function clearAbandoned(path: string, holder: string): Promise<boolean> {
  if (!(await isAbandoned(path))) return false;
  // Waiters clear one at a time and look again first, or a slow one would remove the lock that a quick one just took.
  const turn = `${path}.clearing`;
  if (!(await claim(turn, holder))) {
    if (await isAbandoned(turn)) await remove(turn);
    return false;
  }
  try {
    if (await isAbandoned(path)) await remove(path);
    return true;
  } finally {
    await remove(turn);
  }
}

async function isAbandoned(path: string): Promise<boolean> {
  const [holder, status] = await Promise.all([holderOf(path), unlessMissing(whenFree(() => stat(path)))]);
  if (holder === undefined || status === undefined) return false;
  if (Math.abs(Date.now() - status.mtimeMs) > STALE_MS) return true;
  const [pid, host] = holder.split(" ");
  // The file may have changed hands since it was read, just before its old holder left.
  return host === hostname() && !isRunning(Number(pid)) && (await holderOf(path)) === holder;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}

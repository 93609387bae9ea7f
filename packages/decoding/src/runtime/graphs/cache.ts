// Built models on disk. An entry is a folder that appears whole, by a rename, and is never changed afterwards.

import { randomBytes } from "node:crypto";
import { mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { withLock } from "../../checkpoint/lock.js";
import { unlessMissing } from "../../checkpoint/system.js";

/** Raise it whenever an architecture, a shared layer or the manifest changes. */
const GRAPH_VERSION = 3;
const MANIFEST = "manifest.json";
const UNFINISHED = ".unfinished-";
/** An entry's name, or that of an unfinished one. Nothing else in the cache's folder is ours to list or remove. */
const ENTRY_NAME = /-v\d+(\.unfinished-\w+)?$/;
const WRITE_FAILURES = new Set(["ENOSPC", "EDQUOT", "EACCES", "EPERM", "EROFS", "ENOTDIR", "EEXIST"]);

export interface CacheKey {
  /** For people: the fingerprint is what tells models apart. */
  readonly model: string;
  readonly fingerprint: string;
  /** What the graphs give: `generator`, or an encoder's head. */
  readonly task: string;
  readonly precision: string;
  readonly lowering: string;
}

export interface Built<Facts> {
  readonly folder: string;
  readonly facts: Facts;
}

/** An entry that was cut short, or written in a format that this version cannot read, has no model or precision. */
export interface CacheEntry extends Partial<Pick<CacheKey, "model" | "task" | "precision" | "lowering">> {
  readonly folder: string;
  readonly bytes: number;
}

const Manifest = z.object({
  version: z.int(),
  model: z.string(),
  task: z.string(),
  precision: z.string(),
  lowering: z.string(),
  /** Each file's size, by which a cut-off one is known. */
  files: z.record(z.string(), z.int()),
  facts: z.looseObject({}),
});

export function cacheFolder(): string {
  const { STEERBEAM_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(STEERBEAM_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "steerbeam"), "graphs");
}

/** Finds the entry for `key`. If it is missing or damaged, `build` fills a new folder and gives the entry's facts. */
export async function cached<Facts>(
  key: CacheKey,
  build: (folder: string) => Promise<Facts>,
  signal?: AbortSignal,
): Promise<Built<Facts>> {
  const { fingerprint, task, precision, lowering } = key;
  const folder = join(cacheFolder(), [fingerprint, task, precision, lowering, `v${GRAPH_VERSION}`].join("-"));
  const unlessBuiltMeanwhile = async () => (await intactFacts(folder)) ?? (await publish(folder, key, build));
  try {
    const facts = (await intactFacts(folder)) ?? (await withLock(`${folder}.lock`, unlessBuiltMeanwhile, { signal }));
    return { folder, facts: facts as Facts };
  } catch (cause) {
    if (!WRITE_FAILURES.has((cause as NodeJS.ErrnoException).code ?? "")) throw cause;
    throw new SteerbeamError(
      "CACHE_UNWRITABLE",
      `Could not write the graphs of ${key.model} to ${cacheFolder()}: ${(cause as Error).message}. ` +
        "Free some space there, or set STEERBEAM_CACHE to another folder.",
      { cause },
    );
  }
}

export async function listCache(): Promise<CacheEntry[]> {
  const root = cacheFolder();
  const entries: CacheEntry[] = [];
  for (const name of ((await unlessMissing(readdir(root))) ?? []).filter((name) => ENTRY_NAME.test(name)).sort()) {
    const folder = join(root, name);
    const { model, task, precision, lowering } = (await readManifest(folder)) ?? {};
    const bytes = Object.values(await fileSizes(folder)).reduce((sum, size) => sum + size, 0);
    entries.push({ folder, model, task, precision, lowering, bytes });
  }
  return entries;
}

/** Waits for any build of the entry to end first. */
export function removeCacheEntry({ folder }: CacheEntry): Promise<void> {
  return withLock(`${folder.replace(/\.unfinished-\w+$/, "")}.lock`, () => remove(folder));
}

async function publish(folder: string, key: CacheKey, build: (folder: string) => Promise<unknown>): Promise<unknown> {
  const root = cacheFolder();
  // Under the lock, whatever has this entry's name is damaged, or was left by a build that was killed.
  for (const name of await readdir(root)) {
    if (name === basename(folder) || name.startsWith(basename(folder) + UNFINISHED)) await remove(join(root, name));
  }
  const unfinished = folder + UNFINISHED + randomBytes(6).toString("hex");
  try {
    await mkdir(unfinished);
    const facts = await build(unfinished);
    const files = await fileSizes(unfinished);
    for (const name of Object.keys(files)) await flush(join(unfinished, name));
    const manifest = { version: GRAPH_VERSION, ...key, files, facts };
    // JSON has no infinity, which is the limit of relative positions: it is written as null, and read back from that.
    await writeFile(join(unfinished, MANIFEST), JSON.stringify(manifest));
    await rename(unfinished, folder);
    return facts;
  } finally {
    await remove(unfinished);
  }
}

function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true });
}

/** After a power cut, a file that was not flushed can have the right size and the wrong content. */
async function flush(path: string): Promise<void> {
  const file = await open(path, "r+");
  await file.datasync().finally(() => file.close());
}

async function fileSizes(folder: string): Promise<Record<string, number>> {
  const sizes: Record<string, number> = {};
  for (const name of (await unlessMissing(readdir(folder))) ?? []) {
    sizes[name] = (await unlessMissing(stat(join(folder, name))))?.size ?? 0;
  }
  return sizes;
}

async function readManifest(folder: string): Promise<z.infer<typeof Manifest> | undefined> {
  try {
    const text = await readFile(join(folder, MANIFEST), "utf8");
    return Manifest.parse(JSON.parse(text, (_, value) => value ?? Infinity));
  } catch {
    return undefined;
  }
}

async function intactFacts(folder: string): Promise<unknown> {
  const manifest = await readManifest(folder);
  if (manifest === undefined) return undefined;
  const sizes = await fileSizes(folder);
  return Object.entries(manifest.files).every(([name, size]) => sizes[name] === size) ? manifest.facts : undefined;
}

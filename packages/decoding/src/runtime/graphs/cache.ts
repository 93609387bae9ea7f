// Built models on disk. An entry is a folder that appears whole, by a rename, and is never changed afterwards.

import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { z } from "zod";
import { withLock } from "../../checkpoint/lock.js";
import {
  bytesUnder,
  digestOf,
  explainCacheError,
  flush,
  namesIn,
  openDisposable,
  publish,
  remove,
  unlessMissing,
} from "../../checkpoint/system.js";

/** Raise it whenever an architecture, a shared layer or the manifest changes. */
const GRAPH_VERSION = 4;
const MANIFEST = "manifest.json";
/** An entry's name, or that of an unfinished one. Nothing else in the cache's folder is ours to list or remove. */
const ENTRY_NAME = /-v\d+(\.unfinished-\w+)?$/;
const entryOf = (name: string) => name.replace(/\.unfinished-\w+$/, "");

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
  /** Each file's size, to detect one that was cut off. */
  files: z.record(z.string(), z.int()),
  /** Each file's SHA-256, which only `doctor` takes the time to check. Release 0.1.0 wrote none. */
  digests: z.record(z.string(), z.string()).optional(),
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
  const buildUnlessBuilt = async () => (await intactFacts(folder)) ?? (await writeEntry(folder, key, build));
  const explain = (cause: unknown) => explainCacheError(cause, cacheFolder(), "set STEERBEAM_CACHE");
  const facts =
    (await intactFacts(folder)) ?? (await withLock(`${folder}.lock`, buildUnlessBuilt, { signal }).catch(explain));
  return { folder, facts: facts as Facts };
}

export async function listCache(): Promise<CacheEntry[]> {
  const entries: CacheEntry[] = [];
  for (const name of (await namesIn(cacheFolder())).filter((name) => ENTRY_NAME.test(name))) {
    const folder = join(cacheFolder(), name);
    const { model, task, precision, lowering } = (await readManifest(folder)) ?? {};
    entries.push({ folder, model, task, precision, lowering, bytes: await bytesUnder(folder) });
  }
  return entries;
}

/** The SHA-256 that each of an entry's files had when it was built, by its path. */
export async function digestsIn({ folder }: CacheEntry): Promise<[path: string, digest: string][]> {
  const { digests = {} } = (await readManifest(folder)) ?? {};
  return Object.entries(digests).map(([name, digest]) => [join(folder, name), digest]);
}

/** Waits for any build of the entry to end first. */
export function removeCacheEntry({ folder }: CacheEntry): Promise<void> {
  return withLock(`${entryOf(folder)}.lock`, () => remove(folder));
}

async function writeEntry(folder: string, key: CacheKey, build: (folder: string) => Promise<unknown>) {
  // Under the lock, whatever has this entry's name is damaged, or was left by a build that was killed.
  for (const name of await namesIn(cacheFolder())) {
    if (entryOf(name) === basename(folder)) await remove(join(cacheFolder(), name));
  }
  return publish(folder, async (draft) => {
    await mkdir(draft);
    const facts = await build(draft);
    const files: Record<string, number> = {};
    const digests: Record<string, string> = {};
    for (const name of await namesIn(draft)) {
      // After a power cut, a file that was not flushed can have the right size and the wrong content.
      await using file = await openDisposable(join(draft, name), "r+");
      [digests[name]] = await Promise.all([digestOf(join(draft, name)), flush(file)]);
      files[name] = (await file.stat()).size;
    }
    // JSON has no infinity, which is the limit of relative positions: it is written as null, and read back from that.
    await writeFile(join(draft, MANIFEST), JSON.stringify({ version: GRAPH_VERSION, ...key, files, digests, facts }));
    return facts;
  });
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
  for (const [name, size] of Object.entries(manifest?.files ?? {})) {
    if ((await unlessMissing(stat(join(folder, name))))?.size !== size) return undefined;
  }
  return manifest?.facts;
}

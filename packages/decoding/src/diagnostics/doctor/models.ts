import { basename, join } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { type Download, listDownloads } from "../../checkpoint/hub/cache.js";
import { matchesEtag } from "../../checkpoint/hub/download.js";
import { hubCacheFolder, readHubSettings } from "../../checkpoint/hub/settings.js";
import { hasCode, isInUse, namesIn, remove } from "../../checkpoint/system.js";
import { digestFolder } from "../../heads/base-model.js";
import { type CacheEntry, cacheFolder, digestsIn, listCache, removeCacheEntry } from "../../runtime/graphs/cache.js";

export interface CachedModel {
  /** As it was loaded; for a build that never finished, its folder's name. */
  readonly name: string;
  readonly download: Download | undefined;
  readonly graphs: readonly CacheEntry[];
}

export interface CacheReport {
  readonly hub: { readonly endpoint: string; readonly hasToken: boolean; readonly offline: boolean };
  readonly folders: { readonly downloads: string; readonly graphs: string; readonly digests: string };
  readonly models: readonly CachedModel[];
}

export async function examineCaches(): Promise<CacheReport> {
  const { endpoint, token, offline } = await readHubSettings();
  return {
    // Reports get pasted into public places: no token, and no password from the address.
    hub: { endpoint: new URL(endpoint).origin, hasToken: token !== undefined, offline },
    folders: { downloads: hubCacheFolder(), graphs: cacheFolder(), digests: digestFolder() },
    models: await listModels(),
  };
}

async function listModels(): Promise<CachedModel[]> {
  const [downloads, entries] = await Promise.all([listDownloads(), listCache()]).catch(explain);
  const nameOf = (entry: CacheEntry) => entry.model ?? basename(entry.folder);
  return [...new Set([...downloads.map(({ model }) => model), ...entries.map(nameOf)])].sort().map((name) => ({
    name,
    download: downloads.find(({ model }) => model === name),
    graphs: entries.filter((entry) => nameOf(entry) === name),
  }));
}

async function findModel(name: string): Promise<CachedModel> {
  const model = (await listModels()).find((candidate) => candidate.name === name);
  if (model) return model;
  throw new SteerbeamError("MODEL_NOT_FOUND", `Nothing is cached for "${name}". "steerbeam doctor" lists the names.`);
}

export interface Verdict {
  readonly name: string;
  /** How many files match their digests. */
  readonly intact: number;
  /** The paths of those that do not, or that cannot be read. */
  readonly damaged: { readonly download: readonly string[]; readonly graphs: readonly string[] };
}

/** Reads every cached file of one model, or of all. A download is named after its digest on the hub. */
export async function* verifyModels(only?: string): AsyncGenerator<Verdict> {
  for (const { name, download, graphs } of only === undefined ? await listModels() : [await findModel(only)]) {
    let intact = 0;
    const damagedAmong = async (files: readonly (readonly [path: string, digest: string])[]) => {
      const damaged: string[] = [];
      for (const [path, digest] of files) {
        const matches = await matchesEtag(path, digest).catch(() => false);
        if (matches) intact++;
        if (matches === false) damaged.push(path);
      }
      return damaged;
    };
    const blobs = download ? await namesIn(join(download.folder, "blobs")) : [];
    const damaged = {
      download: await damagedAmong(blobs.map((etag) => [join(download!.folder, "blobs", etag), etag])),
      graphs: await damagedAmong((await Promise.all(graphs.map(digestsIn))).flat()),
    };
    yield { name, intact, damaged };
  }
}

export interface Removal {
  readonly name: string;
  readonly freedBytes: number;
  /** The size of a download that was left in place. */
  readonly keptBytes: number;
}

/** Removes a model's graphs. Python shares the download, so that goes only when asked. A user's folder never does. */
export async function removeModel(
  name: string,
  { withDownload }: { readonly withDownload: boolean },
): Promise<Removal> {
  const { graphs, download } = await findModel(name);
  await Promise.all(graphs.map(removeCacheEntry)).catch(explain);
  if (download && withDownload) await remove(download.folder).catch(explain);
  const graphBytes = graphs.reduce((sum, { bytes }) => sum + bytes, 0);
  const keptBytes = withDownload ? 0 : (download?.bytes ?? 0);
  return { name, freedBytes: graphBytes + (download?.bytes ?? 0) - keptBytes, keptBytes };
}

function explain(cause: unknown): never {
  if (!hasCode(cause, "EACCES", "EPERM", "EROFS", "EBUSY")) throw cause;
  const fix = isInUse(cause) ? "Close any program that has the model loaded." : "Check its permissions.";
  throw new SteerbeamError("CACHE_UNWRITABLE", `The cache is out of reach (${cause.message}). ${fix}`, { cause });
}

import { basename } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { type Download, listDownloads } from "../../checkpoint/hub/cache.js";
import { hubCacheFolder, readHubSettings } from "../../checkpoint/hub/settings.js";
import { hasCode, remove } from "../../checkpoint/system.js";
import { digestFolder } from "../../heads/base-model.js";
import { type CacheEntry, cacheFolder, listCache, removeCacheEntry } from "../../runtime/graphs/cache.js";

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
  const model = (await listModels()).find((candidate) => candidate.name === name);
  if (model === undefined) {
    throw new SteerbeamError("MODEL_NOT_FOUND", `Nothing is cached for "${name}". "steerbeam doctor" lists the names.`);
  }
  const { graphs, download } = model;
  await Promise.all(graphs.map(removeCacheEntry)).catch(explain);
  if (download && withDownload) await remove(download.folder).catch(explain);
  const graphBytes = graphs.reduce((sum, { bytes }) => sum + bytes, 0);
  const keptBytes = withDownload ? 0 : (download?.bytes ?? 0);
  return { name, freedBytes: graphBytes + (download?.bytes ?? 0) - keptBytes, keptBytes };
}

function explain(cause: unknown): never {
  if (!hasCode(cause, "EACCES", "EPERM", "EROFS", "EBUSY")) throw cause;
  throw new SteerbeamError("CACHE_UNWRITABLE", `The cache is out of reach (${cause.message}). Check its permissions.`, {
    cause,
  });
}

import { existsSync } from "node:fs";
import { readlink } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { type ModelFiles, readJson, staysInside } from "../files.js";
import { withLock } from "../lock.js";
import { explainCacheError } from "../system.js";
import type { CheckpointOptions } from "../types.js";
import { holdsTensors, openTensors } from "../weights/shards.js";
import { isCommit, RepoCache } from "./cache.js";
import { HubClient, type RemoteFile } from "./client.js";
import { download, matchesEtag } from "./download.js";
import { hubCacheFolder, readHubSettings } from "./settings.js";

/** How long the hub gets to say whether a cached model has a file that it most likely lacks. */
const PROBE_TIMEOUT_MS = 800;

/** One commit of a hub model. The cache answers first, and the hub is asked only what the cache does not know. */
export class HubFiles implements ModelFiles {
  #probeFailed = false;

  private constructor(
    readonly name: string,
    private readonly commit: string,
    private readonly cache: RepoCache,
    /** `undefined` when offline. */
    private readonly client: HubClient | undefined,
    private readonly options: CheckpointOptions,
  ) {}

  static async open(repo: string, options: CheckpointOptions): Promise<HubFiles> {
    const { revision = "main", signal } = options;
    if (typeof revision !== "string" || !staysInside(revision)) {
      throw new SteerbeamError("INVALID_OPTION", `"${revision}" is not a revision. Name a branch, a tag or a commit.`);
    }
    const settings = await readHubSettings();
    const client = settings.offline ? undefined : new HubClient(repo, settings);
    const cache = new RepoCache(repo);
    const known = isCommit(revision) ? revision : await cache.readRef(revision);
    if (known !== undefined && existsSync(cache.snapshot(known, "")))
      return new HubFiles(repo, known, cache, client, options);
    if (client === undefined) {
      throw new SteerbeamError(
        "MODEL_NOT_FOUND",
        `There is no folder "${repo}" here, and revision ${revision} of that model is not in ${hubCacheFolder()}. ` +
          "Check the spelling, or unset HF_HUB_OFFLINE to download it.",
      );
    }
    for (const file of ["config.json", "adapter_config.json"]) {
      const remote = await client.retry(() => client.lookUp(revision, file, signal), signal);
      if ("absent" in remote) continue;
      if (!isCommit(revision)) await cache.writeRef(revision, remote.commit).catch(explainWriteError);
      return new HubFiles(repo, remote.commit, cache, client, options);
    }
    throw client.notFound(revision);
  }

  async find(file: string, laterFiles: readonly string[] = []): Promise<string | undefined> {
    const path = this.cache.snapshot(this.commit, file);
    if (existsSync(path)) {
      if (!(await isIntact(path, file))) await this.#repair(file, path);
      return path;
    }
    const remote = await this.#lookUp(file, laterFiles);
    if (remote === undefined) return undefined;
    await this.#fetch(remote);
    return path;
  }

  async has(file: string, laterFiles: readonly string[] = []): Promise<boolean> {
    return this.#isCached(file) || (await this.#lookUp(file, laterFiles)) !== undefined;
  }

  missing(what: string, fix: string): SteerbeamError {
    const message = this.client
      ? `${this.name} has no ${what}. ${fix}`
      : `The cached copy of ${this.name} has no ${what}. Unset HF_HUB_OFFLINE to download the rest.`;
    return new SteerbeamError("MISSING_FILE", message);
  }

  async version(): Promise<string> {
    return `${this.name}@${this.commit}`;
  }

  #isCached(file: string): boolean {
    return existsSync(this.cache.snapshot(this.commit, file));
  }

  async #lookUp(file: string, laterFiles: readonly string[]): Promise<RemoteFile | undefined> {
    const [client, { signal }] = [this.client, this.options];
    const isMarked = (origin?: string) => existsSync(this.cache.absenceMark(this.commit, file, origin));
    if (client === undefined || isMarked() || isMarked(client.origin)) return undefined;
    const likelyAbsent = laterFiles.some((later) => this.#isCached(later));
    if (likelyAbsent && this.#probeFailed) return undefined;
    try {
      const remote = likelyAbsent
        ? await client.lookUp(this.commit, file, withTimeout(signal, PROBE_TIMEOUT_MS))
        : await client.retry(() => client.lookUp(this.commit, file, signal), signal);
      if (!("absent" in remote)) return remote;
      await this.cache.markAbsent(this.commit, file, remote.absent === "here" ? client.origin : undefined);
      return undefined;
    } catch (error) {
      signal?.throwIfAborted();
      if (!likelyAbsent) throw error;
      this.#probeFailed = true;
      return undefined;
    }
  }

  async #fetch(remote: RemoteFile): Promise<void> {
    const blob = this.cache.blob(remote.etag);
    const work = async () => {
      // Another process may have fetched it while this one waited, or another commit may share it.
      if (!existsSync(blob) || !(await isIntact(blob, remote.name))) {
        await download(this.client!, remote, blob, this.options);
      }
      await this.cache.link(this.commit, remote.name, remote.etag);
    };
    await withLock(this.cache.lock(remote.etag), work, this.options).catch(explainWriteError);
  }

  async #repair(file: string, path: string): Promise<void> {
    let obstacle = "Unset HF_HUB_OFFLINE to fetch it again.";
    try {
      const remote = await this.#lookUp(file, []);
      if (remote !== undefined) return await this.#fetch(remote);
      if (this.client) obstacle = "The hub has no such file: delete it.";
    } catch (error) {
      if (!(error instanceof SteerbeamError)) throw error;
      obstacle = error.message;
    }
    throw new SteerbeamError("DAMAGED_FILE", `The cached file ${path} is damaged or cut off. ${obstacle}`);
  }
}

/** This runs at every load, so weights are not hashed: their size is checked against their header. */
async function isIntact(path: string, file: string): Promise<boolean> {
  const succeeds = (work: Promise<unknown>) => work.then(() => true).catch(() => false);
  // A file that is whole, and refused for what it holds, would be no better if fetched again.
  const isRefusal = ({ code }: SteerbeamError) => code === "PICKLE_ONLY" || code === "UNSUPPORTED_CHECKPOINT";
  if (holdsTensors(file)) return openTensors(path, file).then(() => true, isRefusal);
  // The ETag is the name in `blobs`. That may be a link too, to a file that is named for another kind of hash.
  const isBlob = basename(dirname(path)) === "blobs";
  const matches = await matchesEtag(path, basename(isBlob ? path : await readlink(path).catch(() => path)));
  // JSON that parses is whole. If it differs from the hub's, it was edited on purpose and is the user's to keep.
  if (!matches && file.endsWith(".json")) return succeeds(readJson(path, z.unknown()));
  return matches ?? true;
}

function withTimeout(signal: AbortSignal | undefined, milliseconds: number): AbortSignal {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), milliseconds).unref();
  return signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal;
}

const explainWriteError = (cause: unknown) => explainCacheError(cause, hubCacheFolder(), "set HF_HUB_CACHE");

import { copyFile, link, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { bytesUnder, namesIn, publish, unlessMissing } from "../system.js";
import { hubCacheFolder } from "./settings.js";

export const isCommit = (revision: string) => /^[0-9a-f]{40}$/.test(revision);
export const isHubName = (name: string) => /^(\w[\w.-]*\/)?\w[\w.-]*$/.test(name) && !/--|\.\./.test(name);

/**
 * One model in the cache that Python's huggingface_hub keeps too:
 *
 *     blobs/<etag>                  content, or Python's link to content that several models share
 *     snapshots/<commit>/<file>     a link to a blob
 *     refs/<branch or tag>          a commit
 *     .no_exist/<commit>/<file>     empty: the commit has no such file
 */
export class RepoCache {
  readonly folder: string;
  readonly #locks: string;

  constructor(repo: string) {
    const entry = `models--${repo.replace("/", "--")}`;
    this.folder = join(hubCacheFolder(), entry);
    this.#locks = join(hubCacheFolder(), ".locks", entry);
  }

  blob(etag: string): string {
    return join(this.folder, "blobs", etag);
  }

  /** Not Python's `<etag>.lock`: that one is held by flock, which Node lacks, and outlives its holder. */
  lock(etag: string): string {
    return join(this.#locks, `${etag}.steerbeam`);
  }

  snapshot(commit: string, file: string): string {
    return join(this.folder, "snapshots", commit, file);
  }

  /** With `origin`, a mark that Python does not read: that server lacks the file, but the commit may have it. */
  absenceMark(commit: string, file: string, origin?: string): string {
    return join(this.folder, ".no_exist", commit, origin ? `${file}.${encodeURIComponent(origin)}` : file);
  }

  async readRef(ref: string): Promise<string | undefined> {
    const commit = (await unlessMissing(readFile(join(this.folder, "refs", ref), "utf8")))?.trim();
    return commit !== undefined && isCommit(commit) ? commit : undefined;
  }

  writeRef(ref: string, commit: string): Promise<void> {
    return publish(join(this.folder, "refs", ref), (draft) => writeFile(draft, commit));
  }

  /** A cache that is read-only still works without the mark. */
  markAbsent(commit: string, file: string, origin?: string): Promise<void> {
    return publish(this.absenceMark(commit, file, origin), (draft) => writeFile(draft, "")).catch(() => {});
  }

  /** Windows allows no symbolic link by default. A hard link takes no room either, and FAT has neither. */
  link(commit: string, file: string, etag: string): Promise<void> {
    const [path, blob] = [this.snapshot(commit, file), this.blob(etag)];
    return publish(path, (draft) =>
      symlink(relative(dirname(path), blob), draft)
        .catch(() => link(blob, draft))
        .catch(() => copyFile(blob, draft)),
    );
  }
}

export interface Download {
  readonly model: string;
  readonly folder: string;
  readonly bytes: number;
}

/** Every model in the cache, whichever client fetched it. */
export async function listDownloads(): Promise<Download[]> {
  const models = (await namesIn(hubCacheFolder())).filter((entry) => entry.startsWith("models--"));
  return Promise.all(
    models.map(async (entry) => {
      const folder = join(hubCacheFolder(), entry);
      return { model: entry.split("--").slice(1).join("/"), folder, bytes: await bytesUnder(folder) };
    }),
  );
}

import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { type ModelFiles, unreadable } from "./files.js";
import { unlessMissing } from "./system.js";
import { holdsTensors } from "./weights/shards.js";

export class FolderFiles implements ModelFiles {
  /** `folder` is absolute, so that a later change of working directory does no harm. */
  constructor(
    readonly name: string,
    private readonly folder: string,
  ) {}

  async find(file: string): Promise<string | undefined> {
    const path = join(this.folder, file);
    const status = await unlessMissing(stat(path)).catch((error) => Promise.reject(unreadable(path, error)));
    return status?.isFile() ? path : undefined;
  }

  async has(file: string): Promise<boolean> {
    return (await this.find(file)) !== undefined;
  }

  missing(what: string, fix: string): SteerbeamError {
    return new SteerbeamError("MISSING_FILE", `The folder ${this.name} has no ${what}. ${fix}`);
  }

  /** Hashing gigabytes at each load is too slow. The change time shows a rewrite even if size and date were kept. */
  async version(): Promise<string> {
    const weights = (await readdir(this.folder)).filter((file) => holdsTensors(file.replace(/\.index\.json$/, "")));
    const stamps = weights.sort().map(async (file) => {
      const status = await unlessMissing(stat(join(this.folder, file), { bigint: true }));
      return `${file} ${status?.size} ${status?.mtimeNs} ${status?.ctimeNs}`;
    });
    return [await realpath(this.folder), ...(await Promise.all(stamps))].join("\n");
  }
}

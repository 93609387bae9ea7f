// Files for the fuzzers: the tests' fixtures to start from, and a folder for one case. run.ts owns the working folder.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fixture, inRoot } from "../support/paths.ts";

/** Contents by name. */
export type Files = Record<string, Buffer | string>;

/** A file that release 0.1.0 wrote. */
export const storedFile = (name: string): string => inRoot(`tools/contract/fixtures/version-1/${name}`);

export const filesOf = (path: string): Files =>
  Object.fromEntries(readdirSync(fixture(path)).map((file) => [file, readFileSync(join(fixture(path), file))]));

/** A folder that holds `files` and nothing else, until the next call. */
export function folderOf(files: Files): string {
  const folder = resolve("files");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileOf = (name: string, content: Buffer | string): string => join(folderOf({ [name]: content }), name);

// The builds of Steerbeam that are timed: this one, and with --baseline another.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Child, startChild } from "../../tools/support/child.ts";
import { compile } from "../../tools/support/compile.ts";
import { usageError } from "../../tools/support/flags.ts";
import { inRoot } from "../../tools/support/paths.ts";

export interface Checkout {
  readonly name: string;
  /** The URL of its public entry. */
  readonly entry: string;
  readonly env?: NodeJS.ProcessEnv;
}

function entryOf(folder: string): string {
  const manifest = resolve(folder, "package.json");
  if (!existsSync(manifest)) usageError(`${folder} is not a checkout of Steerbeam: it has no package.json.`);
  try {
    return pathToFileURL(createRequire(manifest).resolve("steerbeam")).href;
  } catch {
    return usageError(`${folder} is not a built checkout of Steerbeam. Run "npm ci" in it.`);
  }
}

export const CURRENT: Checkout = { name: "Steerbeam", entry: entryOf(inRoot()) };

/** It has a cache of its own, since two builds may write different graphs under one name. */
export const baselineIn = (folder: string): Checkout => ({
  name: "baseline",
  entry: entryOf(folder),
  env: { STEERBEAM_CACHE: inRoot("build/baseline-cache") },
});

/** Starts one of the serve-*.ts scripts on a checkout. */
export function startOn({ name, entry, env }: Checkout, script: string, settings: object): Child {
  const args = [compile(`benchmarks/generation/${script}`), JSON.stringify({ ...settings, entry })];
  return startChild(name, process.execPath, args, { env });
}

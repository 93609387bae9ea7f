// What the staging scripts share.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** @param {string} name */
export const workspace = (name) => join(root, "packages", name);

/** @typedef {{ name: string, version: string, exports: Record<string, { default: string }>, [field: string]: unknown }} Manifest */

/** @type {(folder: string) => Manifest} */
export const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/**
 * Writes the manifest of `source` with only the named fields, and then those of `more`.
 * @param {string} source
 * @param {string} target
 * @param {string[]} fields
 */
export function copyManifest(source, target, fields, more = {}) {
  const manifest = manifestOf(source);
  const kept = Object.fromEntries(fields.map((field) => [field, manifest[field]]));
  mkdirSync(target, { recursive: true });
  writeFileSync(join(target, "package.json"), `${JSON.stringify({ ...kept, ...more }, null, 2)}\n`);
}

/** @type {(message: string) => never} */
export const refuse = (message) => {
  console.error(message);
  process.exit(2);
};

/**
 * A folder that the caller names is never cleared.
 * @param {string} folder
 */
export function refuseUsed(folder) {
  if (existsSync(folder) && readdirSync(folder).length > 0) refuse(`${folder} is not empty. Name a new folder.`);
}

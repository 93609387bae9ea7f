// Assembles what users install: the root package, the metrics alone, and METEOR's optional synonyms.
//
//   node tools/stage.mjs                         `dist/`, `build/metrics/` and `build/wordnet/`, with this machine's binaries
//   node tools/stage.mjs --release OUT DIR...    three packages in OUT for a registry, given those of platform-package.mjs
import { chmodSync, cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { ADDON, copyBinaries } from "./staging/binaries.mjs";
import { copyManifest, manifestOf, refuse, refuseUsed, root, workspace } from "./staging/files.mjs";
import { copyWorkspaces } from "./staging/workspaces.mjs";

const FIELDS = ["name", "version", "description", "license", "type", "engines", "exports"];

/** @type {(source: string, target: string, names: string[]) => void} */
function copyAll(source, target, names) {
  for (const name of names) cpSync(join(source, name), join(target, name), { recursive: true });
}

/** @param {string} dist */
function stageCode(dist) {
  const names = ["core-native", "metrics", "decoding", "cli"];
  copyWorkspaces(Object.fromEntries(names.map((name) => [name, join(dist, name)])));
  copyAll(workspace("decoding"), join(dist, "decoding"), ["guides"]);
  for (const [entry, name] of Object.entries({ index: "decoding", metrics: "metrics" })) {
    for (const extension of ["js", "d.ts"]) {
      writeFileSync(join(dist, `${entry}.${extension}`), `export * from "./${name}/dist/index.js";\n`);
    }
  }
  writeFileSync(join(dist, "cli.js"), '#!/usr/bin/env node\nimport "./cli/dist/index.js";\n');
  chmodSync(join(dist, "cli.js"), 0o755);
}

/**
 * It carries the addon of each platform in `addons`, since the platforms' packages would bring ONNX Runtime.
 * @param {string} target
 * @param {Record<string, string>} addons
 */
function stageMetrics(target, addons) {
  const native = join(target, "core-native");
  copyWorkspaces({ metrics: target, "core-native": native });
  for (const [platform, addon] of Object.entries(addons)) cpSync(addon, join(native, platform, ADDON));
  // The other entries are for the other workspaces.
  copyManifest(workspace("metrics"), target, FIELDS, {
    exports: { ".": manifestOf(workspace("metrics")).exports["."] },
  });
  copyAll(root, target, ["LICENSE"]);
}

/** @param {string} target */
function stageWordNet(target) {
  copyManifest(workspace("wordnet"), target, FIELDS);
  copyAll(workspace("wordnet"), target, ["dist", "data"]);
  copyAll(root, target, ["LICENSE"]);
}

async function stageForHost() {
  const { addonFolder, PLATFORM } = await import("@steerbeam/core-native");
  const addon = join(addonFolder, ADDON);
  const [dist, metrics, wordnet] = [join(root, "dist"), join(root, "build/metrics"), join(root, "build/wordnet")];
  for (const folder of [dist, metrics, wordnet]) rmSync(folder, { recursive: true, force: true });
  stageCode(dist);
  copyBinaries(PLATFORM, addon, join(dist, "core-native", PLATFORM));
  stageMetrics(metrics, { [PLATFORM]: addon });
  stageWordNet(wordnet);
}

/** @type {(out: string, folders: string[]) => void} */
function stageForRelease(out, folders) {
  refuseUsed(out);
  const { version, files } = manifestOf(root);
  const platforms = folders.map((folder) => {
    const addon = join(folder, ADDON);
    if (existsSync(addon) && manifestOf(folder).version === version) return { name: manifestOf(folder).name, addon };
    return refuse(`${folder} is not a platform's package of version ${version}. Make it with platform-package.mjs.`);
  });
  const target = join(out, "steerbeam");
  stageCode(join(target, "dist"));
  const shipped = /** @type {string[]} */ (files).filter((name) => name !== "dist");
  copyAll(root, target, [...shipped, "README.md", "LICENSE"]);
  const optionalDependencies = Object.fromEntries(platforms.map(({ name }) => [name, version]));
  copyManifest(root, target, [...FIELDS, "bin", "preferUnplugged", "dependencies"], { optionalDependencies });
  stageMetrics(join(out, "metrics"), Object.fromEntries(platforms.map(({ name, addon }) => [basename(name), addon])));
  stageWordNet(join(out, "wordnet"));
}

const { values, positionals } = parseArgs({ options: { release: { type: "string" } }, allowPositionals: true });
if (values.release && positionals.length > 0) stageForRelease(values.release, positionals);
else if (process.argv.length === 2) await stageForHost();
else refuse("Usage: node tools/stage.mjs [--release OUT DIR...]");

// Assembles what users install: `dist/` for the root package, `build/metrics/` for the metrics alone, and
// `build/wordnet/` for METEOR's optional synonyms.
// Workspaces and ONNX Runtime go into a nested node_modules, which npm packs as it is. A consumer's install therefore
// neither looks for our workspaces in the registry nor runs onnxruntime-node's download script.
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
/** @param {string} name */
const workspace = (name) => join(root, "packages", name);
const MANIFEST_FIELDS = ["name", "version", "description", "license", "type", "engines", "main", "types", "exports"];

/** @type {(source: string) => { exports: Record<string, unknown>, [field: string]: unknown }} */
const manifestOf = (source) => JSON.parse(readFileSync(join(source, "package.json"), "utf8"));

/**
 * Copies a package's folders to `target`, under a manifest with no scripts and no dependencies.
 * @param {string} source
 * @param {string} target
 */
function copyPackage(source, target, folders = ["dist"], manifest = manifestOf(source)) {
  mkdirSync(target, { recursive: true });
  for (const folder of folders) cpSync(join(source, folder), join(target, folder), { recursive: true });
  const kept = Object.fromEntries(MANIFEST_FIELDS.map((field) => [field, manifest[field]]));
  writeFileSync(join(target, "package.json"), `${JSON.stringify(kept, null, 2)}\n`);
}

/** @param {string} dist */
function stageRoot(dist) {
  for (const name of ["core-native", "metrics", "decoding", "cli"]) {
    const folders = name === "decoding" ? ["dist", "guides"] : ["dist"];
    copyPackage(workspace(name), join(dist, "node_modules/@steerbeam", name), folders);
  }
  const runtime = dirname(
    createRequire(join(workspace("decoding"), "index.js")).resolve("onnxruntime-node/package.json"),
  );
  const stagedRuntime = join(dist, "node_modules/onnxruntime-node");
  copyPackage(runtime, stagedRuntime, [`bin/napi-v6/${process.platform}/${process.arch}`]);
  // The npm package names its licence, MIT, but carries no copy of the text.
  const licence = readFileSync(join(root, "LICENSE"), "utf8");
  writeFileSync(
    join(stagedRuntime, "LICENSE"),
    licence.replace(/^Copyright.*$/m, "Copyright (c) Microsoft Corporation"),
  );

  for (const [entry, name] of Object.entries({ index: "decoding", metrics: "metrics" })) {
    for (const extension of ["js", "d.ts"]) {
      writeFileSync(join(dist, `${entry}.${extension}`), `export * from "@steerbeam/${name}";\n`);
    }
  }
  writeFileSync(join(dist, "cli.js"), '#!/usr/bin/env node\nimport "@steerbeam/cli";\n');
  chmodSync(join(dist, "cli.js"), 0o755);
}

/** @param {string} target */
function stageMetrics(target) {
  const manifest = manifestOf(workspace("metrics"));
  // The other entries are for the other workspaces.
  manifest.exports = { ".": manifest.exports["."] };
  copyPackage(workspace("metrics"), target, ["dist"], manifest);
  copyPackage(workspace("core-native"), join(target, "dist/node_modules/@steerbeam/core-native"));
  cpSync(join(root, "LICENSE"), join(target, "LICENSE"));
}

/** @param {string} target */
function stageWordNet(target) {
  copyPackage(workspace("wordnet"), target, ["dist", "data"]);
  cpSync(join(root, "LICENSE"), join(target, "LICENSE"));
}

const STAGES = { dist: stageRoot, "build/metrics": stageMetrics, "build/wordnet": stageWordNet };
for (const [folder, stage] of Object.entries(STAGES)) {
  rmSync(join(root, folder), { recursive: true, force: true });
  stage(join(root, folder));
}

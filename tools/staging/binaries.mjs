// One platform's binaries: the addon, and beside it the library of onnxruntime-node. That package is no dependency,
// since it carries every platform's libraries and has an install script that downloads more.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { copyManifest, root, workspace } from "./files.mjs";

export const ADDON = "steerbeam.node";

/**
 * ONNX Runtime's library on each platform that has a package. Where there is none, only the metrics run.
 * @type {Record<string, string | undefined>}
 */
export const LIBRARIES = {
  "linux-x64": "libonnxruntime.so.1",
  "linux-arm64": "libonnxruntime.so.1",
  "darwin-arm64": "libonnxruntime.1.dylib",
  "win32-x64": "onnxruntime.dll",
  "win32-arm64": "onnxruntime.dll",
  "darwin-x64": undefined,
  "linuxmusl-x64": undefined,
  "linuxmusl-arm64": undefined,
};

/** @type {(platform: string, addon: string, target: string) => void} */
export function copyBinaries(platform, addon, target) {
  cpSync(addon, join(target, ADDON));
  const library = LIBRARIES[platform];
  if (!library) return;
  const { resolve } = createRequire(join(workspace("decoding"), "index.js"));
  const [source, copy] = [dirname(resolve("onnxruntime-node/package.json")), join(target, "onnxruntime-node")];
  const path = join("bin/napi-v6", ...platform.split("-"), library);
  cpSync(join(source, path), join(copy, path));
  copyManifest(source, copy, ["name", "version", "license"]);
  // The npm package names its licence, MIT, but carries no copy of the text.
  const licence = readFileSync(join(root, "LICENSE"), "utf8");
  writeFileSync(join(copy, "LICENSE"), licence.replace(/^Copyright.*$/m, "Copyright (c) Microsoft Corporation"));
}

// A release as it lies in node_modules, on platforms that this process only claims to be. Each has this machine's addon.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { addonFolder } from "@steerbeam/core-native";
import { afterAll, expect, test } from "vitest";
import { inRoot, tinyModel } from "../support/paths.ts";
import { LIBRARIES } from "./binaries.mjs";

const home = mkdtempSync(join(tmpdir(), "steerbeam-platforms-"));
afterAll(() => rmSync(home, { recursive: true }));
const modules = join(home, "project/node_modules");
const node = (...words) => execFileSync(process.execPath, words, { encoding: "utf8" });

const folders = ["darwin-x64", "linuxmusl-x64", "win32-arm64"].map((platform) => {
  const [addon, out] = [join(addonFolder, "steerbeam.node"), join(modules, "@steerbeam", platform)];
  node(inRoot("tools/platform-package.mjs"), "--platform", platform, "--addon", addon, "--out", out);
  return out;
});
const release = join(modules, ".release");
node(inRoot("tools/stage.mjs"), "--release", release, ...folders);
// The dependencies. onnxruntime-node is among them, as in a clone, with no library that fits.
symlinkSync(inRoot("node_modules"), join(home, "node_modules"), "junction");

function steerbeamOn(platform, ...words) {
  const [system, arch] = platform.split("-");
  const claim = join(home, "claim.cjs");
  writeFileSync(
    claim,
    `require(${JSON.stringify(dirname(createRequire(import.meta.url).resolve("tokenizers")))});
    Object.defineProperties(process, { platform: { value: "${system.replace("musl", "")}" }, arch: { value: "${arch}" } });
    const fs = require("node:fs"), read = fs.readFileSync;
    const maps = "${system === "linuxmusl" ? "7f00-7f14 r--p 00000000 00:2f 19 /lib/ld-musl-x86_64.so.1" : ""}";
    fs.readFileSync = (path, ...rest) => (path === "/proc/self/maps" ? maps : read(path, ...rest));
    require("node:module").syncBuiltinESMExports();`,
  );
  const env = { ...process.env, STEERBEAM_CACHE: join(home, "cache"), HF_HOME: home, STEERBEAM_ONNXRUNTIME: "" };
  const command = ["--require", claim, join(release, "steerbeam/dist/cli.js"), ...words];
  return spawnSync(process.execPath, command, { env, encoding: "utf8" });
}

test.each([
  ["darwin-x64", /no ONNX Runtime for darwin-x64.*arm64 build of Node.*STEERBEAM_ONNXRUNTIME/],
  ["linuxmusl-x64", /no ONNX Runtime for linuxmusl-x64.*Alpine.*node:22-slim/],
])("on %s, a load and doctor name the way out, and the metrics work", (platform, message) => {
  const problem = expect.stringMatching(message);
  const generated = steerbeamOn(platform, "generate", "--model", tinyModel("t5"), "Hi");
  expect(generated).toMatchObject({ status: 1, stderr: problem });
  expect(steerbeamOn(platform, "doctor")).toMatchObject({ status: 1, stdout: problem });
  const { system, onnxRuntime } = JSON.parse(steerbeamOn(platform, "doctor", "--json").stdout);
  expect({ system, onnxRuntime }).toMatchObject({ system: { platform }, onnxRuntime: { version: "none", problem } });

  const rows = join(home, "rows.jsonl");
  writeFileSync(rows, '{"text": "the cat", "reference": "the cat sat down"}\n');
  const scored = steerbeamOn(platform, "score", "--input", rows, "--metrics", "rouge", "--json");
  expect(JSON.parse(scored.stdout).rouge1.recall).toBe(0.5);
});

test("where no platform's package was installed, the error names it", () => {
  expect(steerbeamOn("linux-riscv64", "--version").stderr).toMatch(/optional dependencies.*@steerbeam\/linux-riscv64/);
});

test("a release's root package has no binary and no script, and lists the platforms", () => {
  const read = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const { scripts, version, optionalDependencies } = read(join(release, "steerbeam"));
  expect(scripts).toBeUndefined();
  expect(optionalDependencies).toEqual(Object.fromEntries(folders.map((folder) => [read(folder).name, version])));
  const files = readdirSync(join(release, "steerbeam"), { recursive: true });
  expect(files.filter((file) => /\.(node|so|dll|dylib)\b|node_modules/.test(file))).toEqual([]);
  expect(folders.map(read)).toMatchObject([
    { os: ["darwin"], cpu: ["x64"] },
    { os: ["linux"], cpu: ["x64"], libc: ["musl"] },
    { os: ["win32"], cpu: ["arm64"] },
  ]);
});

test("each platform's library is one that onnxruntime-node has, and none that it serves is left out", () => {
  const served = readdirSync(inRoot("node_modules/onnxruntime-node/bin/napi-v6"), { recursive: true })
    .map((path) => path.split(/[/\\]/))
    .filter((parts) => parts.length === 3);
  for (const [system, arch] of served) expect(served).toContainEqual([system, arch, LIBRARIES[`${system}-${arch}`]]);
});

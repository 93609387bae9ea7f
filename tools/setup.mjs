// Brings a clone to a built state: the first step of `npm start` and `npm test` and, with `--prepare`, of an install
// from git. Needs nothing installed but Node.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, sep } from "node:path";
import "./check-toolchain.mjs";
import { root } from "./staging/files.mjs";

const BUILDING = "Building (the first build compiles the addon and takes a few minutes)...";

/**
 * Runs npm in `cwd`, showing its output only if it fails.
 * @type {(cwd: string, activity: string, args: string) => void}
 */
function npm(cwd, activity, args) {
  console.error(activity);
  // Through the shell, since on Windows npm is a batch file.
  const options = { cwd, shell: true, maxBuffer: 2 ** 28 };
  const { status, stdout, stderr, error } = spawnSync(`npm ${args}`, { ...options, encoding: "utf8" });
  if (status === 0) return;
  console.error(`${stdout ?? ""}${stderr ?? ""}\nnpm ${args} failed${error ? `: ${error.message}` : "."}`);
  process.exit(1);
}

/** @param {string} clone */
const install = (clone) => npm(clone, "Installing dependencies...", "ci --ignore-scripts --include=dev");

/**
 * cmake-js would choose Visual C++, which cannot compile the kernels. So the addon is built as a release's is.
 * @param {string} clone
 */
function buildOnWindows(clone) {
  const [platform, native] = [`win32-${process.arch}`, join(clone, "packages/core-native")];
  npm(clone, BUILDING, `exec -- tsx tools/platforms/build.ts ${platform}`);
  cpSync(join(clone, "build/platforms", platform, "steerbeam.node"), join(native, "dist/steerbeam.node"));
  const workspaces = ["core-native", "metrics", "wordnet", "decoding", "cli"].map((name) => `-w packages/${name}`);
  npm(clone, "Compiling the TypeScript...", `exec ${workspaces.join(" ")} -- tsc`);
  npm(clone, "Staging the package...", "run stage");
}

/** @param {string} clone */
const build = (clone) => (process.platform === "win32" ? buildOnWindows(clone) : npm(clone, BUILDING, "run build"));

/** Bun prepares a package where it has installed it, and TypeScript does not compile under a node_modules. */
function buildInCopy() {
  const copy = realpathSync(mkdtempSync(join(tmpdir(), "steerbeam-build-")));
  process.on("exit", () => rmSync(copy, { recursive: true, force: true }));
  cpSync(root, copy, { recursive: true, filter: (path) => basename(path) !== "node_modules" });
  install(copy);
  build(copy);
  cpSync(join(copy, "dist"), join(root, "dist"), { recursive: true });
}

/** @param {string} path */
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

// An installer that prepares a clone has just installed its dependencies, and may have written the lockfile since.
const isInstalled = process.argv.includes("--prepare")
  ? existsSync(join(root, "node_modules/nx"))
  : modified("node_modules/.package-lock.json") >= modified("package-lock.json");

if (root.split(sep).includes("node_modules")) {
  buildInCopy();
} else {
  if (!isInstalled) install(root);
  build(root);
}

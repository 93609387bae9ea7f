// Brings a clone to a built state: the first step of `npm start` and `npm test`. Needs nothing installed but Node.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import "./check-toolchain.mjs";

const root = new URL("..", import.meta.url);
/** @param {string} path */
const modified = (path) => statSync(new URL(path, root), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/**
 * Runs npm, showing its output only if it fails.
 * @param {string} activity
 * @param {string[]} args
 */
function npm(activity, ...args) {
  console.error(activity);
  const { status, stdout, stderr, error } = spawnSync("npm", args, { cwd: root, encoding: "utf8", maxBuffer: 2 ** 28 });
  if (status === 0) return;
  console.error(`${stdout ?? ""}${stderr ?? ""}\nnpm ${args.join(" ")} failed${error ? `: ${error.message}` : "."}`);
  process.exit(1);
}

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  npm("Installing dependencies...", "ci", "--ignore-scripts");
}
npm("Building (the first build compiles the addon and takes a few minutes)...", "run", "build");

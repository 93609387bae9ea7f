// Packs all that is needed to check Steerbeam on a GPU machine with no network and no Node.
//
//   npm run gpu-kit -- DIR
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { usageError } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { writeKit } from "./parts.ts";
import { projectWithProvider } from "./provider.ts";

const [given, ...extra] = process.argv.slice(2);
if (given === undefined || given.startsWith("-") || extra.length > 0) usageError("Usage: npm run gpu-kit -- DIR");
if (`${process.platform}-${process.arch}` !== "linux-x64")
  usageError("The kit carries this machine's Node and addon, so pack it on Linux x64.");
// npm runs a script from the root, and says where it was called.
const folder = resolve(process.env.INIT_CWD ?? "", given);

/** The product's dependencies, and those of the test runner. */
function modules(): string[] {
  const tools = ["vitest", "fast-check", "tsx"].flatMap((name) => [`#${name}`, `#${name} *`]);
  const listing = execFileSync("npm", ["query", [".prod", ...tools].join(", ")], { cwd: inRoot(), maxBuffer: 2 ** 28 });
  const locations = (JSON.parse(listing.toString()) as { location: string }[]).map(({ location }) => location);
  const isWanted = (location: string) =>
    location.lastIndexOf("node_modules/") === 0 && !location.includes("/onnxruntime-");
  return [...new Set(locations.filter(isWanted))].sort();
}

const product = [
  "package.json",
  "tsconfig.base.json",
  "vitest.config.ts",
  "dist",
  "packages",
  "node_modules/@steerbeam",
];
const scripts = ["tools/gpu-kit", "tools/support", "benchmarks/generation/serve_peer.py"];
const parts = writeKit(folder, {
  node: ["--transform=s,.*,bin/node,", "-C", dirname(process.execPath), basename(process.execPath)],
  onnxruntime: ["-C", await projectWithProvider(), "node_modules"],
  // Some packages carry a binary for every system.
  modules: [
    ...["darwin", "win32", "android", "freebsd", "arm", "musl"].map((name) => `--exclude=*${name}*.node`),
    "-C",
    inRoot(),
    ...modules(),
  ],
  product: [
    "--anchored",
    "--exclude=packages/*/build",
    "--exclude=packages/*/node_modules",
    "--exclude=dist/core-native/linux-x64/onnxruntime-node",
    "-C",
    inRoot(),
    ...product,
    ...scripts,
  ],
});
for (const part of parts)
  console.log(`${part.padEnd(24)}${(statSync(join(folder, part)).size / 2 ** 20).toFixed(1).padStart(5)} MiB`);
console.log(`Copy ${folder} to the other machine, and there run: sh run.sh`);

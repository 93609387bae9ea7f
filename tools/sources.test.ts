// The tools and the benchmarks are TypeScript, and use the packages only through their declared entries.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { inRoot } from "./support/paths.ts";

/** These run before anything is installed, or as part of a build. tsconfig.json checks them. */
const JAVASCRIPT = [
  "tools/check-toolchain.mjs",
  "tools/platform-package.mjs",
  "tools/setup.mjs",
  "tools/stage.mjs",
  ...["binaries", "files", "workspaces"].map((name) => `tools/staging/${name}.mjs`),
];

const scripts = ["benchmarks", "tools"]
  .flatMap((folder) => readdirSync(inRoot(folder), { recursive: true }).map((name) => `${folder}/${name}`))
  .filter((path) => /\.[cm]?[jt]s$/.test(path))
  .sort();

/** Any string that names a package's own files, so that `import()`, `require` and a spawned path count too. */
const insidePaths = (source) => source.match(/(?<=["'`][^"'`\s]*)(packages|@steerbeam)\/[^/\s]+\/(dist|src)\b/g) ?? [];

test("only the scripts that run before an install are JavaScript", () => {
  expect(scripts.filter((path) => path.endsWith("js"))).toEqual(JAVASCRIPT);
});

test("no script reaches into a package's dist or src", () => {
  const others = scripts.filter((path) => inRoot(path) !== import.meta.filename);
  const found = others.flatMap((path) =>
    insidePaths(readFileSync(inRoot(path), "utf8")).map((inside) => [path, inside]),
  );
  expect(found).toEqual([]);
});

test.each([
  ['import { a } from "../../packages/cli/dist/io/read.js";', ["packages/cli/dist"]],
  ['import type { A } from "../packages/core-native/src/model.ts";', ["packages/core-native/src"]],
  ['await import("../node_modules/@steerbeam/metrics/dist/rouge.js");', ["@steerbeam/metrics/dist"]],
  ['spawn(inRoot("packages/cli/dist/index.js"));', ["packages/cli/dist"]],
  ['import { a } from "@steerbeam/decoding/internal";', []],
  ['inRoot("packages/decoding/test/fixtures");', []],
])("%s reaches into %j", (source, expected) => {
  expect(insidePaths(source)).toEqual(expected);
});

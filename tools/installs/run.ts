// Installs Steerbeam as users do, each way in an empty folder outside the checkout, and uses what was installed.
//
//   npm run test:installs -- [tarball] [metrics] [git]
//
// `git` installs the last commit, and compiles the addon afresh.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { RougeScores } from "@steerbeam/metrics";
import { lookUp } from "../support/flags.ts";
import { inRoot, tinyModel } from "../support/paths.ts";

// `npm run` passes on this repository's settings and tools, which a user's install lacks.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cafile)$)/.test(name)),
);
env.PATH = env.PATH?.split(":")
  .filter((folder) => !folder.includes("node_modules"))
  .join(":");

const run = (cwd: string, program: string, ...args: string[]): string =>
  execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

function pack(source: string, folder: string): string {
  const flags = ["--silent", "--ignore-scripts", "--pack-destination", folder];
  const output = run(inRoot(source), "npm", "pack", ...flags);
  return `./${output.trim().split("\n").at(-1)}`;
}

/** Type-checks a program as an ES module and as CommonJS, under strict settings, and runs both. */
function useFromCode(folder: string, program: string, name: string): void {
  const source = readFileSync(new URL(`consumer/${program}.ts`, import.meta.url), "utf8");
  for (const kind of ["mts", "cts"]) {
    writeFileSync(join(folder, `${program}.${kind}`), source.replace("steerbeam/metrics", name));
  }
  const types = ["--types", "node", "--typeRoots", inRoot("node_modules/@types")];
  const strict = ["--strict", "--exactOptionalPropertyTypes", "--module", "nodenext", "--target", "es2022", ...types];
  run(
    folder,
    process.execPath,
    inRoot("node_modules/typescript/bin/tsc"),
    ...strict,
    `${program}.mts`,
    `${program}.cts`,
  );
  for (const kind of ["mjs", "cjs"]) assert.equal(run(folder, process.execPath, `${program}.${kind}`), "done\n");
}

/** Another copy of onnxruntime-node is how an installed package gets CUDA. */
function useOtherRuntime(folder: string): void {
  const other = join(folder, "other/onnxruntime-node");
  cpSync(join(folder, "node_modules/steerbeam/dist/node_modules/onnxruntime-node"), other, { recursive: true });
  const script = `
    const model = await (await import("steerbeam")).loadGenerator("./model");
    await model.generate("the dog ran");
    console.log(JSON.stringify(process.report.getReport().sharedObjects));`;
  const command = [`STEERBEAM_ONNXRUNTIME=${other}`, process.execPath, "--input-type=module", "--eval", script];
  const loaded = (JSON.parse(run(folder, "env", ...command)) as string[]).filter((path) =>
    path.includes("libonnxruntime"),
  );
  assert.ok(loaded.length > 0 && loaded.every((path) => path.startsWith(other)), `Loaded: ${loaded}`);
}

function useWhole(folder: string): void {
  cpSync(tinyModel("bart"), join(folder, "model"), { recursive: true });
  cpSync(tinyModel("bert-base"), join(folder, "encoder"), { recursive: true });
  const steerbeam = (...args: string[]) => run(folder, join(folder, "node_modules/.bin/steerbeam"), ...args);
  writeFileSync(join(folder, "rows.csv"), "source,reference\nthe cat sat,a cat\n");
  steerbeam("generate", "--model", "./model", "--input", "rows.csv", "--output", "out.jsonl", "--require", "cat");
  const scores = steerbeam("score", "--input", "out.jsonl", "--metrics", "rouge", "--json");
  assert.ok((JSON.parse(scores) as RougeScores).rouge1.recall >= 0.5);
  useFromCode(folder, "generate", "steerbeam/metrics");
  useFromCode(folder, "metrics", "steerbeam/metrics");
  useOtherRuntime(folder);
}

function useMetrics(folder: string): void {
  const files = readdirSync(join(folder, "node_modules"), { recursive: true, encoding: "utf8" });
  assert.deepEqual(
    files.filter((file) => /onnxruntime/i.test(file)),
    [],
  );
  useFromCode(folder, "metrics", "@steerbeam/metrics");
  run(folder, "npm", "install", pack("build/wordnet", folder));
  useFromCode(folder, "wordnet", "@steerbeam/metrics");
}

/** `source` gives what `npm install` is asked for. */
const WAYS: Record<string, { source(folder: string): string; use(folder: string): void }> = {
  tarball: { source: (folder) => pack(".", folder), use: useWhole },
  metrics: { source: (folder) => pack("build/metrics", folder), use: useMetrics },
  git: { source: () => `git+${pathToFileURL(inRoot()).href.replace(/\/$/, "")}`, use: useWhole },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WAYS)) {
  const { source, use } = lookUp(name, WAYS);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), `steerbeam-${name}-`)));
  env.STEERBEAM_CACHE = join(folder, "cache");
  writeFileSync(join(folder, "package.json"), '{ "private": true }\n');
  run(folder, "npm", "install", source(folder));
  use(folder);
  // After a failure the folder stays, to be looked at.
  rmSync(folder, { recursive: true });
  console.log(`${name}: installs and runs`);
}

// What an installed package must do.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { RougeScores } from "@steerbeam/metrics";
import { inRoot, tinyModel } from "../support/paths.ts";
import type { Installer } from "./installers.ts";
import type { Project } from "./project.ts";

const consumer = (program: string): string => readFileSync(new URL(`consumer/${program}.ts`, import.meta.url), "utf8");

export const nodeOf = ({ plugAndPlay }: Installer) => (plugAndPlay ? ["yarn", "node"] : ["node"]);

export function copyModels({ folder }: Project): void {
  cpSync(tinyModel("bart"), join(folder, "model"), { recursive: true });
  cpSync(tinyModel("bert-base"), join(folder, "encoder"), { recursive: true });
}

/** Type-checks programs as ES modules and as CommonJS, under strict settings, and runs both. */
export async function useFromCode(project: Project, installer: Installer, programs: string[], metrics: string) {
  // Yarn's hooks do not see the imports of an ES module that was loaded by `require`.
  const kinds = installer.plugAndPlay ? ["mts"] : ["mts", "cts"];
  const files = programs.flatMap((program) => kinds.map((kind) => `${program}.${kind}`));
  for (const file of files) project.write(file, consumer(file.slice(0, -4)).replace("steerbeam/metrics", metrics));
  const types = ["--types", "node", "--typeRoots", inRoot("node_modules/@types")];
  const strict = ["--strict", "--exactOptionalPropertyTypes", "--module", "nodenext", "--target", "es2022", ...types];
  // The compiler looks only in node_modules.
  if (installer.plugAndPlay) strict.push("--noCheck");
  await project.run("node", inRoot("node_modules/typescript/bin/tsc"), ...strict, ...files);
  for (const file of files) assert.equal(await project.run(...nodeOf(installer), file.replace(/ts$/, "js")), "done\n");
}

/** Another copy of onnxruntime-node is how an installed package gets CUDA. */
async function useOtherRuntime(project: Project, installer: Installer, bundled: string): Promise<void> {
  const other = project.beside("other/onnxruntime-node");
  cpSync(bundled, other, { recursive: true });
  project.write(
    "other.mjs",
    `process.env.STEERBEAM_ONNXRUNTIME = process.argv[2];
    const model = await (await import("steerbeam")).loadGenerator("./model");
    await model.generate("the dog ran");
    console.log(JSON.stringify(process.report.getReport().sharedObjects));`,
  );
  const objects = JSON.parse(await project.run(...nodeOf(installer), "other.mjs", other)) as string[];
  const loaded = objects.filter((path) => path.includes("onnxruntime"));
  assert.ok(loaded.length > 0 && loaded.every((path) => path.includes(other)), `Loaded: ${loaded}`);
}

/** Gives the folder of the ONNX Runtime that came with it. */
export async function useWhole(project: Project, installer: Installer): Promise<string> {
  copyModels(project);
  const steerbeam = (line: string) => project.run(...installer.exec, "steerbeam", ...line.split(" "));
  project.write("rows.csv", "source,reference\nthe cat sat,a cat\n");
  await steerbeam("generate --model ./model --input rows.csv --output out.jsonl --require cat");
  const scores = JSON.parse(await steerbeam("score --input out.jsonl --metrics rouge --json")) as RougeScores;
  assert.ok(scores.rouge1.recall >= 0.5);
  // This one starts a child process, and reads a file of a dependency.
  await steerbeam(
    "profile --model ./model --source-tokens 8 --new-tokens 4 --repeats 1 --threads 1 --html profile.html",
  );
  await useFromCode(project, installer, ["generate", "metrics"], "steerbeam/metrics");
  const { onnxRuntime } = JSON.parse(await steerbeam("doctor --json")) as { onnxRuntime: { folder: string } };
  await useOtherRuntime(project, installer, onnxRuntime.folder);
  return onnxRuntime.folder;
}

/** The installed files and folders whose paths match. */
export const installed = ({ folder }: Project, pattern: RegExp): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => pattern.test(path));

// onnxruntime-node with the CUDA provider of Microsoft's Python package, which has the same file as the one on NuGet.
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bundledPackage, extractProviders, librariesOf } from "@steerbeam/decoding/internal";
import { inRoot } from "../support/paths.ts";
import { runToStderr } from "../support/python.ts";

/** Gives a folder that has `node_modules/onnxruntime-node`. The first call downloads about 250 MB, with pip. */
export async function projectWithProvider(): Promise<string> {
  const { folder, version } = bundledPackage();
  const project = inRoot(`build/onnxruntime-gpu-${version}`);
  if (existsSync(project)) return project;
  const unfinished = `${project}.unfinished`;
  const [wheels, copy] = [join(unfinished, "wheels"), join(unfinished, "node_modules/onnxruntime-node")];
  mkdirSync(wheels, { recursive: true });
  const system = ["--only-binary=:all:", "--python-version=3.12", "--platform=manylinux_2_28_x86_64"];
  runToStderr("python3", [
    "-m",
    "pip",
    "download",
    "--quiet",
    "--no-deps",
    ...system,
    "--dest",
    wheels,
    `onnxruntime-gpu==${version}`,
  ]);
  cpSync(librariesOf(folder), librariesOf(copy), { recursive: true });
  cpSync(join(folder, "package.json"), join(copy, "package.json"));
  await extractProviders(join(wheels, readdirSync(wheels)[0]!), librariesOf(copy));
  rmSync(wheels, { recursive: true });
  renameSync(unfinished, project);
  return project;
}

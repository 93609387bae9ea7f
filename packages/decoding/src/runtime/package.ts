// Which copy of onnxruntime-node is in use. Both runtimes take ONNX Runtime from the same one.

import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { SteerbeamError } from "@steerbeam/core-native";
import { cacheFolder } from "./graphs/cache.js";

export const PACKAGE_NAME = "onnxruntime-node";

export interface RuntimePackage {
  readonly folder: string;
  readonly version: string;
}

function packageAt(folder: string): RuntimePackage | undefined {
  try {
    const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    return name === PACKAGE_NAME ? { folder, version } : undefined;
  } catch {
    return undefined;
  }
}

/** The copy that came with Steerbeam. */
export function bundledPackage(): RuntimePackage {
  return packageAt(dirname(createRequire(import.meta.url).resolve(`${PACKAGE_NAME}/package.json`)))!;
}

/** Where `steerbeam doctor --install-cuda` puts the same version, with the CUDA provider. */
export function cudaProject(): string {
  return join(dirname(cacheFolder()), `onnxruntime-cuda-${bundledPackage().version}`);
}

export const packageIn = (project: string): string => join(project, "node_modules", PACKAGE_NAME);

export const librariesOf = (folder: string): string => join(folder, "bin/napi-v6", process.platform, process.arch);

const cudaProviderOf = (folder: string) => join(librariesOf(folder), "libonnxruntime_providers_cuda.so");

export const hasCudaProvider = (folder: string): boolean => existsSync(cudaProviderOf(folder));

/** NVIDIA's libraries that the provider needs and the system does not find. ONNX Runtime's error names none. */
export async function missingCudaLibraries(folder: string): Promise<string[]> {
  const { stdout } = await promisify(execFile)("ldd", [cudaProviderOf(folder)]).catch(() => ({ stdout: "" }));
  return [...stdout.matchAll(/(\S+) => not found/g)].map(([, name]) => name!);
}

/** The one that STEERBEAM_ONNXRUNTIME names, or else the one installed for CUDA, or else the bundled one. */
export function runtimePackage(): RuntimePackage {
  const named = process.env.STEERBEAM_ONNXRUNTIME;
  if (!named) return packageAt(packageIn(cudaProject())) ?? bundledPackage();
  const found = packageAt(resolve(named));
  if (found) return found;
  throw new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `STEERBEAM_ONNXRUNTIME is ${JSON.stringify(named)}, which is not a folder of ${PACKAGE_NAME}. ` +
      `Name one such as node_modules/${PACKAGE_NAME}, or unset it.`,
  );
}

/** Every version's library has one name, so the system's loader offers the binding whichever was loaded first. */
export function versionClash(loaderMessage: string): SteerbeamError | undefined {
  const other = loaderMessage.match(/^(.+)\/bin\/napi-v\d.*: version .VERS_[\d.]+. not found/)?.[1];
  if (other === undefined) return undefined;
  return new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `This process has loaded another version of ${PACKAGE_NAME}, and can hold only one. ` +
      `Set STEERBEAM_ONNXRUNTIME to ${other} to share it.`,
  );
}

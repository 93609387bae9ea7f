// Which copy of onnxruntime-node supplies ONNX Runtime. The addon loads its shared library, and none of its JavaScript.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { disableTelemetry, SteerbeamError } from "@steerbeam/core-native";
import { cacheFolder } from "./graphs/cache.js";

const PACKAGE_NAME = "onnxruntime-node";
/** On Linux, on macOS and on Windows. */
const LIBRARY_NAME = /^(libonnxruntime\.so[.\d]*|libonnxruntime[.\d]*\.dylib|onnxruntime\.dll)$/;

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
export function cudaPackageFolder(): string {
  return join(dirname(cacheFolder()), `onnxruntime-cuda-${bundledPackage().version}`, "node_modules", PACKAGE_NAME);
}

export const librariesOf = (folder: string, platform: string = process.platform, arch: string = process.arch): string =>
  join(folder, "bin/napi-v6", platform, arch);

export const cudaProviderOf = (folder: string): string => join(librariesOf(folder), "libonnxruntime_providers_cuda.so");

/** The one that STEERBEAM_ONNXRUNTIME names, or else the one installed for CUDA, or else the bundled one. */
export function runtimePackage(): RuntimePackage {
  const named = process.env.STEERBEAM_ONNXRUNTIME;
  const found = named ? packageAt(resolve(named)) : (packageAt(cudaPackageFolder()) ?? bundledPackage());
  if (found) return found;
  throw new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `STEERBEAM_ONNXRUNTIME is ${JSON.stringify(named)}, which is not a folder of ${PACKAGE_NAME}. ` +
      `Name one such as node_modules/${PACKAGE_NAME}, or unset it.`,
  );
}

/** The path of the shared library. */
export function findLibrary(libraries = librariesOf(runtimePackage().folder)): string {
  disableTelemetry();
  const name = existsSync(libraries) && readdirSync(libraries).find((file) => LIBRARY_NAME.test(file));
  if (name) return join(libraries, name);
  throw new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `There is no ONNX Runtime library in ${libraries}. Install Steerbeam on this system, and do not copy it from ` +
      `another; or set STEERBEAM_ONNXRUNTIME to a folder of ${PACKAGE_NAME} that has one.`,
  );
}

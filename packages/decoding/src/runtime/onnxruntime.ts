// Which copy of onnxruntime-node supplies ONNX Runtime. The addon loads its shared library, and none of its JavaScript.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { addonFolder, disableTelemetry, PLATFORM, requireFrom, SteerbeamError } from "@steerbeam/core-native";
import { cacheFolder } from "./graphs/cache.js";

const PACKAGE_NAME = "onnxruntime-node";
/** On Linux, on macOS and on Windows. */
const LIBRARY_NAME = /^(libonnxruntime\.so[.\d]*|libonnxruntime[.\d]*\.dylib|onnxruntime\.dll)$/;

export interface RuntimePackage {
  readonly folder: string;
  readonly version: string;
}

const NONE: RuntimePackage = { folder: "", version: "none" };

function packageAt(folder: string): RuntimePackage | undefined {
  try {
    const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    return name === PACKAGE_NAME ? { folder, version } : undefined;
  } catch {
    return undefined;
  }
}

/** An install has it beside the addon, and a clone among its dependencies. */
function bundledFolder(): string | undefined {
  const beside = join(addonFolder, PACKAGE_NAME);
  if (existsSync(beside)) return beside;
  try {
    return dirname(requireFrom(import.meta.url).resolve(`${PACKAGE_NAME}/package.json`));
  } catch {
    return undefined;
  }
}

/** The copy that came with Steerbeam. Its version is "none" where it has no library for this platform. */
export function bundledPackage(): RuntimePackage {
  const folder = bundledFolder();
  // Its libraries for Linux need glibc.
  const fits = folder && existsSync(librariesOf(folder)) && !PLATFORM.startsWith("linuxmusl");
  return (fits && packageAt(folder)) || NONE;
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

function wayOut(): string {
  if (PLATFORM.startsWith("linuxmusl")) {
    return "Its library needs glibc, which Alpine lacks: use an image such as node:22-slim.";
  }
  if (PLATFORM === "darwin-x64") {
    return (
      "On Apple silicon, use the arm64 build of Node. On an Intel Mac, use a Linux container, or install " +
      `${PACKAGE_NAME}@1.23.2, which still has a library for it, and set STEERBEAM_ONNXRUNTIME to its folder.`
    );
  }
  return (
    "It is built for Linux and Windows on x64 and arm64, and for macOS on arm64. On one of those, install Steerbeam " +
    `again. Elsewhere, set STEERBEAM_ONNXRUNTIME to a folder of ${PACKAGE_NAME} that has a library for this system.`
  );
}

function chosenLibraries(): string {
  const chosen = runtimePackage();
  if (chosen !== NONE) return librariesOf(chosen.folder);
  throw new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `There is no ONNX Runtime for ${PLATFORM}, so no model can run. ${wayOut()} The metrics that need no model work as they are.`,
  );
}

/** The path of the shared library. */
export function findLibrary(libraries = chosenLibraries()): string {
  disableTelemetry();
  const name = existsSync(libraries) && readdirSync(libraries).find((file) => LIBRARY_NAME.test(file));
  if (name) return join(libraries, name);
  throw new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `There is no ONNX Runtime library in ${libraries}. Install Steerbeam on this system, and do not copy it from ` +
      `another; or set STEERBEAM_ONNXRUNTIME to a folder of ${PACKAGE_NAME} that has one.`,
  );
}

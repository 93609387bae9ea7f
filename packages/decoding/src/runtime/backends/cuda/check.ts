// Whether CUDA can be used here, and if not, why.
import { execFile } from "node:child_process";
import { createReadStream, existsSync } from "node:fs";
import { promisify } from "node:util";
import { nativeModel, SteerbeamError } from "@steerbeam/core-native";
import { cudaProviderOf, findLibrary, runtimePackage } from "../../onnxruntime.js";
import { DeviceGraph } from "./graph.js";

export interface CudaLibrary {
  /** With its major version, as in `libcudart.so.13`. */
  readonly name: string;
  /** Where the system's loader finds it, if it does. */
  readonly path: string | undefined;
  /** False for one that the provider loads only when a kernel wants it. None of Steerbeam's graphs does. */
  readonly required: boolean;
}

/** Newer providers open cuDNN by a name that their code spells out, often eight bytes at a time. */
async function cudnnNamedIn(provider: string): Promise<string | undefined> {
  let tail = "";
  for await (const chunk of createReadStream(provider, { encoding: "latin1", highWaterMark: 2 ** 22 })) {
    const version = (tail + chunk).match(/dnn\.so\.(\d+)\D/)?.[1];
    if (version) return `libcudnn.so.${version}`;
    tail = chunk.slice(-16);
  }
  return undefined;
}

/** NVIDIA's libraries that the installed provider uses, read from its file: its package's label says otherwise. */
export async function cudaLibraries(provider: string): Promise<CudaLibrary[]> {
  const listed = async (LD_PRELOAD = "") => {
    const listing = promisify(execFile)("ldd", [provider], { env: { ...process.env, LD_PRELOAD } });
    const lines = (await listing.catch(() => undefined))?.stdout.matchAll(
      /(lib(?:cu|nv)\S+) => (?:not found|(.+) \()/g,
    );
    return new Map(Array.from(lines ?? [], ([, name, path]) => [name!, path]));
  };
  const linked = Array.from(await listed(), ([name, path]) => ({ name, path, required: true }));
  const cudnn = linked.some(({ name }) => name.startsWith("libcudnn")) ? undefined : await cudnnNamedIn(provider);
  return cudnn ? [...linked, { name: cudnn, path: (await listed(cudnn)).get(cudnn), required: false }] : linked;
}

/** What a look at the machine shows to be missing. ONNX Runtime's own error names no library. */
export async function missingForCuda(): Promise<string[]> {
  if (process.platform !== "linux" || process.arch !== "x64")
    return ["Linux on x64, the only system where onnxruntime-node offers CUDA"];
  // The second is the GPU's device under WSL.
  const driver = existsSync("/dev/nvidiactl") || existsSync("/dev/dxg") ? [] : ["an NVIDIA GPU and its driver"];
  const provider = cudaProviderOf(runtimePackage().folder);
  if (!existsSync(provider)) return [...driver, "ONNX Runtime's CUDA provider (steerbeam doctor --install-cuda)"];
  const absent = (await cudaLibraries(provider)).filter(({ path, required }) => required && !path);
  return [...driver, ...absent.map(({ name }) => name)];
}

/** Only making a session tells: the provider is listed as supported even where its libraries are missing. */
export async function checkCuda(): Promise<void> {
  const library = findLibrary();
  const graph = new DeviceGraph();
  graph.output("y", graph.node("Neg", [graph.input("x", "float32", [1])]));
  try {
    await nativeModel.probeCuda(nativeModel.createModel(), library, graph.encode("probe"));
  } catch (cause) {
    const missing = await missingForCuda();
    const problem = missing.length > 0 ? `it lacks ${missing.join(", ")}` : (cause as Error).message.trim();
    const fix = `NVIDIA's libraries must be on LD_LIBRARY_PATH. See docs/cuda.md, or use the device "cpu".`;
    throw new SteerbeamError("DEVICE_UNAVAILABLE", `CUDA is not usable here: ${problem}. ${fix}`, { cause });
  }
}

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { disableTelemetry, nativeModel, SteerbeamError } from "@steerbeam/core-native";
import { DeviceGraph } from "../backends/cuda/graph.js";
import type { Device } from "../engine.js";
import { hasCudaProvider, librariesOf, missingCudaLibraries, runtimePackage } from "../package.js";

/** The shared library inside onnxruntime-node, or `undefined` where there is none that the addon can load. */
export function findLibrary(): string | undefined {
  disableTelemetry();
  const folder = librariesOf(runtimePackage().folder);
  try {
    const name = readdirSync(folder).find((file) => /^libonnxruntime\..*(so|dylib)/.test(file));
    return name && join(folder, name);
  } catch {
    return undefined;
  }
}

export function needLibrary(): string {
  const library = findLibrary();
  if (library !== undefined) return library;
  throw new SteerbeamError(
    "RUNTIME_UNAVAILABLE",
    `${runtimePackage().folder} has no library that the addon can load on ${process.platform}-${process.arch}. ` +
      "Use the CPU, in int8 or fp32.",
  );
}

async function whyNoCuda({ message }: Error): Promise<string> {
  const { folder } = runtimePackage();
  if (!hasCudaProvider(folder))
    return `ONNX Runtime's CUDA provider is not installed. Run "steerbeam doctor --install-cuda"`;
  const missing = await missingCudaLibraries(folder);
  const reason = missing.length > 0 ? `the system has no ${missing.join(", ")}` : message.trim();
  return `${reason}. Install NVIDIA's driver, CUDA and cuDNN, with their libraries on LD_LIBRARY_PATH`;
}

/** Only making a session tells: the provider is listed as supported even where its libraries are missing. */
export async function checkDevice(device: Device): Promise<void> {
  if (device === "cpu") return;
  const graph = new DeviceGraph();
  graph.output("y", graph.node("Neg", [graph.input("x", "float32", [1])]));
  try {
    await nativeModel.probeCuda(nativeModel.createModel(), needLibrary(), graph.encode("probe"));
  } catch (cause) {
    if (cause instanceof SteerbeamError) throw cause;
    const problem = await whyNoCuda(cause as Error);
    throw new SteerbeamError("DEVICE_UNAVAILABLE", `CUDA is not usable here: ${problem}, or use the device "cpu".`, {
      cause,
    });
  }
}

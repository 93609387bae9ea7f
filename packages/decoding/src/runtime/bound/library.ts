import { readdirSync } from "node:fs";
import { join } from "node:path";
import { disableTelemetry, nativeModel, SteerbeamError } from "@steerbeam/core-native";
import { DeviceGraph } from "../../graph/device/graph.js";
import type { Device } from "../engine.js";
import { hasCudaProvider, librariesOf, runtimePackage } from "../package.js";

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

/** Only making a session tells: the provider is listed as supported even where its libraries are missing. */
export async function checkDevice(device: Device): Promise<void> {
  if (device === "cpu") return;
  const graph = new DeviceGraph();
  graph.output("y", graph.node("Neg", [graph.input("x", "float32", [1])]));
  try {
    await nativeModel.probeCuda(nativeModel.createModel(), needLibrary(), graph.encode("probe"));
  } catch (cause) {
    if (cause instanceof SteerbeamError) throw cause;
    const reason = (cause as Error).message.trim().replace(/^.*\[ONNXRuntimeError\] : \d+ : \w+ : /s, "");
    const problem = hasCudaProvider(runtimePackage().folder)
      ? `${reason}. Install NVIDIA's driver, CUDA and cuDNN`
      : `ONNX Runtime's CUDA provider is not installed. Run "steerbeam doctor --install-cuda"`;
    throw new SteerbeamError("DEVICE_UNAVAILABLE", `CUDA is not usable here: ${problem}, or use the device "cpu".`, {
      cause,
    });
  }
}

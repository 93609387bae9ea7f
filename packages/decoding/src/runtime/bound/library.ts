import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { disableTelemetry } from "@steerbeam/core-native";

/** The shared library inside onnxruntime-node, or `undefined` where there is none that the addon can load. */
export function findLibrary(): string | undefined {
  disableTelemetry();
  try {
    const entry = createRequire(import.meta.url).resolve("onnxruntime-node");
    const folder = join(dirname(entry), "../bin/napi-v6", process.platform, process.arch);
    const name = readdirSync(folder).find((file) => /^libonnxruntime\..*(so|dylib)/.test(file));
    return name && join(folder, name);
  } catch {
    return undefined;
  }
}

import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** The shared library inside onnxruntime-node, or `undefined` where there is none that the addon can load. */
export function findLibrary(): string | undefined {
  // The library reads this as it loads. Without it, it reports usage to its maker.
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  try {
    const entry = createRequire(import.meta.url).resolve("onnxruntime-node");
    const folder = join(dirname(entry), "../bin/napi-v6", process.platform, process.arch);
    const name = readdirSync(folder).find((file) => /^libonnxruntime\..*(so|dylib)/.test(file));
    return name && join(folder, name);
  } catch {
    return undefined;
  }
}

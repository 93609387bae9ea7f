// Which layers attend within a sliding window.

import { z } from "zod";
import { parseConfig, unsupported } from "./config.js";
import type { ConfigSource } from "./model.js";

const Config = z.object({ layer_types: z.array(z.enum(["full_attention", "sliding_attention"])).nullish() });

/** A layer's window, if it has one. Recent configs list the layers' types, and earlier ones follow their family's `rule`. */
export function readWindows(
  source: ConfigSource,
  layers: number,
  window: number | null | undefined,
  rule: (index: number) => boolean,
): (index: number) => number | undefined {
  const { layer_types: types } = parseConfig(source, Config);
  if (types && types.length < layers) throw unsupported(source, ["layer_types"], `expected ${layers} of them`);
  if (!window && types?.includes("sliding_attention")) throw unsupported(source, ["layer_types"], "no window is set");
  return (index) => ((types ? types[index] === "sliding_attention" : rule(index)) ? (window ?? undefined) : undefined);
}

// Steerbeam beside llama.cpp: speed and memory on a 1B Llama, and quality on SmolLM2.
import type { Precision } from "@steerbeam/decoding";
import type { Pair } from "../../../tools/support/rows.ts";
import { percent, type TableRow } from "../../../tools/support/table.ts";
import { CURRENT } from "../checkouts.ts";
import type { Settings } from "../settings.ts";
import type { Workload } from "../workloads.ts";
import type { Contender } from "./contenders.ts";
import { installLlamaCpp, VERSION } from "./llama-cpp.ts";
import { divergencesOf } from "./quality.ts";
import { speedsOf } from "./speed.ts";

export const LLAMA_PART = { model: "HuggingFaceTB/SmolLM2-135M-Instruct", count: 8 };
const ROUNDS = 3;

export const whyNoLlama = ({ device }: Settings): string | undefined =>
  device === "cpu" && process.platform === "linux" ? undefined : "it runs only on the CPU, under Linux";

/** A baseline runs in int8 alone, which every release has. Speed is against the first row's. */
export async function llamaRows(
  { model }: Workload,
  items: readonly Pair[],
  precisions: readonly Precision[],
  settings: Settings,
): Promise<TableRow[]> {
  const contenders: Contender[] = [
    { kind: "llama.cpp", type: "Q4_0" },
    { kind: "llama.cpp", type: "Q8_0" },
    ...precisions.flatMap((precision) =>
      settings.checkouts
        .filter((checkout) => checkout === CURRENT || precision === "int8")
        .map((checkout) => ({ kind: "steerbeam", checkout, precision }) as const),
    ),
  ];
  installLlamaCpp();
  const sources = items.map(({ source }) => source);
  const speeds = await speedsOf(contenders, sources.slice(0, ROUNDS), settings);
  const divergences = await divergencesOf(contenders, model, sources, settings.threads);
  return contenders.map((each, at) => {
    const [speed, divergence] = [speeds[at]!, divergences[at]];
    const rate = (task: "decode" | "prompt") =>
      `${speed[task].toFixed(1)} (${(speed[task] / speeds[0]![task]).toFixed(2)}×)`;
    return {
      engine:
        each.kind === "llama.cpp"
          ? `node-llama-cpp ${VERSION} ${each.type}`
          : `${each.checkout.name} ${each.precision}`,
      "1B: decode, tokens/s": rate("decode"),
      "1B: prompt, tokens/s": rate("prompt"),
      "1B: peak MB": (speed.peakBytes / 1e6).toFixed(0),
      "SmolLM2: KL from fp32": divergence?.kl.toFixed(4),
      "SmolLM2: same best token": divergence && percent(divergence.sameBest),
    };
  });
}

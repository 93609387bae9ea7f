// Whether ten times the inputs take ten times as long, in the same memory. Each size gets a fresh process.
import type { Pair } from "../../tools/support/rows.ts";
import type { TableRow } from "../../tools/support/table.ts";
import { startEngine, steerbeam } from "./engines.ts";
import type { Settings } from "./settings.ts";
import type { Workload } from "./workloads.ts";

export async function scaleRows(workload: Workload, items: readonly Pair[], settings: Settings): Promise<TableRow[]> {
  const rows: TableRow[] = [];
  for (const times of [1, 10]) {
    const sources = Array.from({ length: times }, () => items.map(({ source }) => source)).flat();
    for (const checkout of settings.checkouts) {
      const engine = await startEngine(
        steerbeam(settings.device === "cpu" ? "int8" : "fp16", checkout),
        workload,
        settings,
      );
      await engine.generate(sources.slice(0, 1));
      const { seconds, peakBytes } = await engine.generate(sources);
      await engine.stop();
      rows.push({
        engine: engine.name,
        inputs: sources.length,
        seconds: seconds.toFixed(1),
        "peak MB": (peakBytes / 1e6).toFixed(0),
      });
    }
  }
  return rows;
}

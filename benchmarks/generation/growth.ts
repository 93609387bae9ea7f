// Whether the time outside the model grows faster than the model's own, when one setting is made ten times as large.
import type { GenerateOptions } from "@steerbeam/decoding";
import type { Pair } from "../../tools/support/rows.ts";
import { median } from "../../tools/support/statistics.ts";
import type { TableRow } from "../../tools/support/table.ts";
import { startOn } from "./checkouts.ts";
import type { Timing, TimingRequest } from "./serve-timings.ts";
import type { Settings } from "./settings.ts";
import type { Workload } from "./workloads.ts";

interface Sweep {
  readonly from: number;
  readonly options: (size: number, words: readonly string[]) => GenerateOptions;
}

const exactly = (tokens: number) => ({ minNewTokens: tokens, maxNewTokens: tokens });

const SWEEPS: Record<string, Sweep> = {
  beams: { from: 25, options: (beams) => ({ beams, ...exactly(40) }) },
  // The search sets its own width and length for them.
  phrases: { from: 25, options: (count, words) => ({ require: words.slice(0, count) }) },
  "new tokens": { from: 200, options: (tokens) => ({ beams: 4, noRepeatNgram: 3, ...exactly(tokens) }) },
};

export async function growthRows(
  { model }: Workload,
  items: readonly Pair[],
  { threads, device, checkouts }: Settings,
): Promise<TableRow[]> {
  const words = [...new Set(items.flatMap(({ source }) => source.match(/\b[a-z]{3,}\b/g) ?? []))];
  const rows: TableRow[] = [];
  for (const checkout of checkouts) {
    const child = startOn(checkout, "serve-timings.ts", { model, threads, device });
    const time = (request: TimingRequest) => child.ask<Timing>(request);
    for (const [name, { from, options }] of Object.entries(SWEEPS)) {
      await time({ source: items[0]!.source, options: options(from, words) });
      const [small, large]: [Timing[], Timing[]] = [[], []];
      for (const { source } of items.slice(0, 3)) {
        small.push(await time({ source, options: options(from, words) }));
        large.push(await time({ source, options: options(10 * from, words) }));
      }
      const grown = (part: (timing: Timing) => number) => {
        const [before, after] = [median(small.map(part)), median(large.map(part))];
        return `${before.toFixed(0)} to ${after.toFixed(0)} (${(after / before).toFixed(1)}×)`;
      };
      rows.push({
        engine: checkout.name,
        setting: `${from} to ${10 * from} ${name}`,
        "the model, ms": grown(({ modelMs }) => modelMs),
        "all else, ms": grown(({ ms, modelMs }) => ms - modelMs),
      });
    }
    await child.stop();
  }
  return rows;
}

// Samples of what the process holds, and a check of whether it levels off.
import { existsSync, readdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { median } from "../support/statistics.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc") as () => void;

/** How far each figure may rise from the second quarter of a run to the last: megabytes, or a count. */
const ALLOWED_RISE = { rss: 16, heap: 2, external: 1, threads: 0, files: 0 };

export type Sample = Record<keyof typeof ALLOWED_RISE, number>;

const megabytes = (bytes: number) => bytes / 2 ** 20;
/** 0 where there is no /proc. */
const entriesOf = (folder: string) => (existsSync(folder) ? readdirSync(folder).length : 0);

export async function sample(): Promise<Sample> {
  // The addon's objects are finalised a turn after they are collected.
  collect();
  await setImmediate();
  collect();
  const { rss, heapUsed, external } = process.memoryUsage();
  return {
    rss: megabytes(rss),
    heap: megabytes(heapUsed),
    external: megabytes(external),
    threads: entriesOf("/proc/self/task"),
    files: entriesOf("/proc/self/fd"),
  };
}

/** For each figure: its median in each quarter of the samples, and whether it is level. The first quarter warms up. */
export function trends(samples: readonly Sample[]) {
  if (samples.length < 8) throw new Error(`${samples.length} samples show no trend. Run for longer.`);
  const quarter = (index: number) => samples.slice((index * samples.length) >> 2, ((index + 1) * samples.length) >> 2);
  return (Object.keys(ALLOWED_RISE) as (keyof Sample)[]).map((figure) => {
    const allowed = ALLOWED_RISE[figure];
    const quarters = [0, 1, 2, 3].map((index) => median(quarter(index).map((each) => each[figure])));
    const rise = quarters[3]! - quarters[1]!;
    return { figure, quarters, rise, allowed, level: rise <= allowed };
  });
}

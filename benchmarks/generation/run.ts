// Times Steerbeam beside its peers and beside its own plain search, and prints the tables of docs/performance.md.
//
//   npm run bench -- [--parts NAME,...] [--engines NAME,...] [--baseline DIR] [--device cpu|cuda] [--threads N]
//                    [--count N] [--skip N] [--minutes N] [--data DIR] [--precisions NAME,...]
//
// --baseline names another built checkout of Steerbeam. It takes turns with this one in every part and precision.
// The parts `llama` and `precision` run Steerbeam in each of --precisions. `precision` and `speculation` have a table for
// each workload, which `precision/news` and the like choose alone.
import { parseArgs } from "node:util";
import { DEFAULT_THREADS, lookUp, numberFlag, oneOf, usageError, withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import type { Pair } from "../../tools/support/rows.ts";
import { markdownTable, type TableRow } from "../../tools/support/table.ts";
import { baselineIn, CURRENT } from "./checkouts.ts";
import { costRows } from "./costs.ts";
import { DEFAULT_ENGINES, ENGINES, steerbeam } from "./engines.ts";
import { growthRows } from "./growth.ts";
import { LLAMA_PART, llamaRows, whyNoLlama } from "./llama/index.ts";
import { rowsOf, textsOf, timeEngines } from "./peers.ts";
import { precisionRows } from "./precision.ts";
import { scaleRows } from "./scale.ts";
import type { Settings } from "./settings.ts";
import { speculationRows } from "./speculation.ts";
import { itemsOf, WORKLOADS, type Workload } from "./workloads.ts";

const { values: flags } = parseArgs({
  options: {
    parts: withDefault("news,translation,continuation,llama,speculation,precision,scale,costs,growth"),
    engines: { type: "string" },
    precisions: withDefault("int8,int4"),
    baseline: { type: "string" },
    device: withDefault("cpu"),
    threads: withDefault(DEFAULT_THREADS),
    count: { type: "string" },
    skip: withDefault(0),
    minutes: withDefault(Infinity),
    data: withDefault("data"),
  },
});

const settings: Settings = {
  device: oneOf(flags.device, ["cpu", "cuda"]),
  threads: numberFlag("threads", flags.threads),
  minutes: numberFlag("minutes", flags.minutes, 0),
  checkouts: flags.baseline === undefined ? [CURRENT] : [baselineIn(flags.baseline), CURRENT],
};
const engines = (flags.engines ?? DEFAULT_ENGINES[settings.device])
  .split(",")
  .map((name) => lookUp(name, ENGINES))
  .flatMap((engine) =>
    engine.checkout ? settings.checkouts.map((each) => steerbeam(engine.precision, each)) : engine,
  );
const precisions = flags.precisions.split(",").map((name) => oneOf(name, ["int8", "int4", "fp16"] as const));

interface Part extends Workload {
  /** Why it cannot run here, if so. */
  readonly obstacle?: string;
  /** `count` is given if --minutes may have cut the items short. */
  measure(workload: Workload, items: readonly Pair[]): Promise<{ rows: TableRow[]; count?: number }>;
}

const besidePeers: Part["measure"] = async (workload, items) => {
  const able = engines.filter(
    ({ checkout, sideBySide }) => (checkout || !workload.withoutPeers) && (!sideBySide || workload.batch > 1),
  );
  if (able.length === 0) usageError(`None of those engines runs ${workload.model}, ${workload.batch} at a time.`);
  const runs = await timeEngines(able, workload, items, settings);
  return { count: textsOf(runs[0]!).length, rows: await rowsOf(runs, workload, items) };
};

const precisionOf = (workload: Workload, count: number): Part => ({
  ...workload,
  count,
  measure: async (...job) => ({ rows: await precisionRows(...job, precisions, settings) }),
});
const speculationOf = (workload: Workload, changes: Partial<Workload> = {}): Part => ({
  ...workload,
  ...changes,
  measure: async (...job) => ({ rows: await speculationRows(...job, settings) }),
});

const PARTS: Record<string, Part> = {
  ...Object.fromEntries(Object.entries(WORKLOADS).map(([name, each]) => [name, { ...each, measure: besidePeers }])),
  costs: { ...WORKLOADS.news, measure: async (...job) => ({ rows: await costRows(...job, settings) }) },
  growth: { ...WORKLOADS.translation, measure: async (...job) => ({ rows: await growthRows(...job, settings) }) },
  scale: {
    ...WORKLOADS.translation,
    count: 96,
    measure: async (...job) => ({ rows: await scaleRows(...job, settings) }),
  },
  "precision/news": precisionOf(WORKLOADS.news, 200),
  "precision/translation": precisionOf(WORKLOADS.translation, 200),
  "precision/continuation": precisionOf(WORKLOADS.continuation, 50),
  "precision/chat": precisionOf(WORKLOADS.chat, 50),
  "speculation/news": speculationOf(WORKLOADS.news, { count: 16 }),
  "speculation/translation": speculationOf(WORKLOADS.translation, { batch: 1, perCall: 1 }),
  "speculation/batches": speculationOf(WORKLOADS.translation, { count: 384, perCall: 32 }),
  "speculation/chat": speculationOf(WORKLOADS.chat),
  llama: {
    ...WORKLOADS.news,
    ...LLAMA_PART,
    obstacle: whyNoLlama(settings),
    measure: async (...job) => ({ rows: await llamaRows(...job, precisions, settings) }),
  },
};

const tablesOf = (part: string) => {
  const tables = Object.keys(PARTS).filter((name) => name.startsWith(`${part}/`));
  return tables.length > 0 ? tables : [part];
};
const parts = flags.parts
  .split(",")
  .flatMap(tablesOf)
  .map((name) => ({ name, ...lookUp(name, PARTS) }));
console.log(`${describeMachine()}; ${settings.threads} threads; device ${settings.device}`);
for (const part of parts) {
  const wanted = flags.count === undefined ? part.count : numberFlag("count", flags.count);
  const items = itemsOf(part, flags.data, wanted, numberFlag("skip", flags.skip, 0));
  if (part.obstacle || items.length === 0) {
    const reason = part.obstacle ?? `there are no such rows of ${part.file} under ${flags.data}`;
    console.log(`\n${part.name}: skipped, as ${reason}`);
    continue;
  }
  const { count = items.length, rows } = await part.measure(part, items);
  console.log(`\n${part.name}: ${part.model}, ${count} inputs, ${part.batch} at a time\n\n${markdownTable(rows)}`);
}

// Times Steerbeam beside its peers and beside its own plain search, and prints the tables of docs/performance.md.
//
//   npm run bench -- [--parts NAME,...] [--engines NAME,...] [--device cpu|cuda] [--threads N]
//                    [--count N] [--skip N] [--minutes N] [--data DIR]
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { describeMachine } from "../support/machine.mjs";
import { markdownTable } from "../support/table.mjs";
import { costRows } from "./costs.mjs";
import { ENGINES, USUAL_ENGINES } from "./engines.mjs";
import { rowsOf, textsOf, timeEngines } from "./peers.mjs";
import { scaleRows } from "./scale.mjs";
import { itemsOf, WORKLOADS } from "./workloads.mjs";

const { values: flags } = parseArgs({
  options: {
    // Costs come last: they load models here, and on Linux a child's peak memory starts at its parent's.
    parts: { type: "string", default: "news,translation,continuation,scale,costs" },
    engines: { type: "string" },
    device: { type: "string", default: "cpu" },
    threads: { type: "string", default: String(Math.min(availableParallelism(), 8)) },
    count: { type: "string" },
    skip: { type: "string", default: "0" },
    minutes: { type: "string", default: "Infinity" },
    data: { type: "string", default: "data" },
  },
});

function choose(name, known) {
  if (Object.hasOwn(known, name)) return known[name];
  console.error(`"${name}" is not one of ${Object.keys(known).join(", ")}.`);
  process.exit(2);
}

const settings = { device: flags.device, threads: Number(flags.threads), minutes: Number(flags.minutes) };
const usualEngines = choose(flags.device, USUAL_ENGINES);

async function besidePeers(workload, items) {
  const engines = (flags.engines ?? usualEngines).split(",").map((name) => choose(name, ENGINES));
  const able = engines.filter(({ engine }) => engine === "Steerbeam" || !workload.withoutPeers);
  const servers = await timeEngines(able, workload, items, settings);
  return { count: textsOf(servers[0]).length, rows: await rowsOf(servers, workload, items) };
}

const alone = (measure) => async (workload, items) => ({ rows: await measure(workload, items, settings) });

const PARTS = {
  ...Object.fromEntries(Object.entries(WORKLOADS).map(([name, each]) => [name, { ...each, measure: besidePeers }])),
  costs: { ...WORKLOADS.news, measure: alone(costRows) },
  scale: { ...WORKLOADS.translation, count: 96, measure: alone(scaleRows) },
};

const parts = flags.parts.split(",").map((name) => ({ name, ...choose(name, PARTS) }));
console.log(`${describeMachine()}; ${settings.threads} threads; device ${settings.device}`);
for (const part of parts) {
  const items = itemsOf(part, flags.data, Number(flags.count ?? part.count), Number(flags.skip));
  if (!items) {
    console.log(`\n${part.name}: skipped, as ${part.file} is not under ${flags.data}`);
    continue;
  }
  const { count = items.length, rows } = await part.measure(part, items);
  console.log(`\n${part.name}: ${part.model}, ${count} inputs, ${part.batch} at a time\n\n${markdownTable(rows)}`);
}

// Prints the tables of docs/grounding.md.
//
//   npm run bench:grounding -- [--parts NAME,...] [--checkers NAME,...] [--rows odd|even] [--count N] [--threads N]
//                              [--data DIR] [--work DIR]
//
// Outputs and verdicts are kept in --work, so a run resumes. After a change to the search, delete its `*-grounded.memo`.
import { mkdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { DEFAULT_CHECKER } from "@steerbeam/decoding/internal";
import { DEFAULT_THREADS, lookUp, numberFlag, withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { markdownTable, type TableRow } from "../../tools/support/table.ts";
import { checkerRows } from "./checkers.ts";
import { outputRows } from "./outputs.ts";
import type { Settings } from "./settings.ts";

const { values: flags } = parseArgs({
  options: {
    parts: withDefault("checkers,cnndm,cnndm-names,xsum,xsum-names"),
    checkers: withDefault(`${DEFAULT_CHECKER},overlap`),
    rows: withDefault("odd"),
    count: withDefault(100),
    threads: withDefault(DEFAULT_THREADS),
    data: withDefault("data"),
    work: withDefault("build/grounding"),
  },
});

const settings: Settings = {
  data: flags.data,
  work: flags.work,
  threads: numberFlag("threads", flags.threads),
  parity: lookUp(flags.rows, { even: 0, odd: 1 }),
  count: numberFlag("count", flags.count),
};

const PARTS: Record<string, () => Promise<TableRow[]>> = {
  async checkers() {
    const rows: TableRow[] = [];
    for (const name of flags.checkers.split(",")) rows.push(...(await checkerRows(name, settings)));
    return rows;
  },
  cnndm: () => outputRows("cnndm", false, settings),
  "cnndm-names": () => outputRows("cnndm", true, settings),
  xsum: () => outputRows("xsum", false, settings),
  "xsum-names": () => outputRows("xsum", true, settings),
};

const parts = flags.parts.split(",").map((name) => lookUp(name, PARTS));
mkdirSync(settings.work, { recursive: true });
console.log(describeMachine());
for (const part of parts) console.log(`\n${markdownTable(await part())}`);

// Prints the tables of docs/shapes.md: Steerbeam beside llguidance, on real schemas.
//
//   npm run bench:shapes -- [--parts masks,limits,speed] [--model NAME] [--count N] [--threads N] [--data DIR] [--work DIR]
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { DEFAULT_THREADS, lookUp, numberFlag, withDefault } from "../../tools/support/flags.ts";
import { SchemaRow } from "../../tools/support/grammars.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { readRows } from "../../tools/support/rows.ts";
import { markdownTable } from "../../tools/support/table.ts";
import { maskRows } from "./masks.ts";
import { limitRows, speedRows } from "./outputs.ts";
import type { Setup } from "./setup.ts";

const PARTS = { masks: maskRows, limits: limitRows, speed: speedRows };

const { values: flags } = parseArgs({
  options: {
    parts: withDefault(Object.keys(PARTS).join()),
    model: withDefault("HuggingFaceTB/SmolLM2-135M-Instruct"),
    count: withDefault(300),
    threads: withDefault(DEFAULT_THREADS),
    data: withDefault("data"),
    work: withDefault("build/shapes"),
  },
});

const parts = flags.parts.split(",").map((name) => lookUp(name, PARTS));
const setup: Setup = {
  model: flags.model,
  rows: readRows(join(flags.data, "json-schemas/test.jsonl"), SchemaRow),
  count: numberFlag("count", flags.count),
  threads: numberFlag("threads", flags.threads),
  work: flags.work,
};
mkdirSync(setup.work, { recursive: true });
console.log(describeMachine());
for (const part of parts) console.log(`\n${markdownTable(await part(setup))}`);

// Replicates sentence-level beam search on MReD, and prints the tables of README.md. It fine-tunes a checkpoint, trains
// the judge, chooses settings on validation documents and then runs the test. A stopped run resumes from the work
// folder, so use a new folder after changing the code.
//
//   npm run bench:structure -- [--parts NAME,...] [--count N] [--data DIR] [--work DIR] [--threads N] [--no-bert-score]
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { DEFAULT_THREADS, lookUp, numberFlag, withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { markdownTable } from "../../tools/support/table.ts";
import { readDocuments } from "./documents.ts";
import { PARTS } from "./parts.ts";
import type { Setup } from "./prepare.ts";
import { Runs } from "./runs.ts";

const { values: flags } = parseArgs({
  options: {
    parts: withDefault(Object.keys(PARTS).join()),
    count: withDefault(Infinity),
    data: withDefault("data"),
    work: withDefault("build/structure"),
    threads: withDefault(DEFAULT_THREADS),
    "no-bert-score": { type: "boolean" },
  },
});

const parts = flags.parts.split(",").map((name) => ({ name, rowsOf: lookUp(name, PARTS) }));
const data = join(flags.data, "mred");
const setup: Setup = {
  data,
  work: resolve(flags.work),
  documents: readDocuments(data, numberFlag("count", flags.count)),
  threads: numberFlag("threads", flags.threads),
  bertScore: !flags["no-bert-score"],
};
await using runs = new Runs(setup);
console.log(`${describeMachine()}, ${setup.threads} threads`);
for (const { name, rowsOf } of parts) console.log(`\n## ${name}\n\n${markdownTable(await rowsOf(runs, setup))}`);

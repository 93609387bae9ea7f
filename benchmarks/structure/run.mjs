// Replicates sentence-level beam search on MReD, and prints the tables of docs/replication-structure.md. It fine-tunes a
// checkpoint, trains the judge, chooses settings on validation documents and then runs the test. Stop it at any time: it
// goes on from what the work folder holds, so use a new folder after changing the code.
//
//   npm run bench:structure -- [--parts NAME,...] [--count N] [--data DIR] [--work DIR] [--threads N] [--no-bert-score]
import { mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { describeMachine } from "../support/machine.mjs";
import { markdownTable } from "../support/table.mjs";
import { PARTS } from "./parts.mjs";
import { readDocuments } from "./prepare.mjs";
import { Runs } from "./runs.mjs";

const { values: flags } = parseArgs({
  options: {
    parts: { type: "string", default: Object.keys(PARTS).join(",") },
    count: { type: "string", default: "Infinity" },
    data: { type: "string", default: "data" },
    work: { type: "string", default: "build/structure" },
    threads: { type: "string", default: String(Math.min(availableParallelism(), 8)) },
    "no-bert-score": { type: "boolean", default: false },
  },
});

const parts = flags.parts.split(",");
const unknown = parts.find((name) => !Object.hasOwn(PARTS, name));
if (unknown !== undefined) {
  console.error(`"${unknown}" is not one of ${Object.keys(PARTS).join(", ")}.`);
  process.exit(2);
}

const [data, work] = [join(flags.data, "mred"), resolve(flags.work)];
const documents = readDocuments(data, Number(flags.count));
const setup = { data, work, documents, threads: Number(flags.threads), bertScore: !flags["no-bert-score"] };
mkdirSync(work, { recursive: true });
const runs = new Runs(setup);
console.log(`${describeMachine()}, ${setup.threads} threads`);
try {
  for (const name of parts) console.log(`\n## ${name}\n\n${markdownTable(await PARTS[name](runs, setup))}`);
} finally {
  await runs.dispose();
}

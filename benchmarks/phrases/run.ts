// Replicates Mao et al. (2021), "Extract, Denoise, and Enforce". See README.md.
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_THREADS } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { type Options, replicate } from "./replicate.ts";
import { reportOf } from "./report.ts";
import { SYSTEMS } from "./systems.ts";
import { TASKS } from "./tasks.ts";

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

const anyOf = (flags: string, description: string, table: object) =>
  new Option(flags, description).choices(Object.keys(table)).default(Object.keys(table), "all");

const flags = new Command()
  .description(
    "Trains, tunes and tests each system, and prints its figures beside the published ones. Run it again to resume.",
  )
  .option("--data <dir>", "has a folder for each task", "data")
  .option("--work <dir>", "keeps the models, the outputs and the figures", "build/phrases-replication")
  .addOption(anyOf("--tasks <names...>", "those to run", TASKS))
  .addOption(anyOf("--systems <names...>", "those to run beside the base", SYSTEMS))
  .option("--test-rows <n>", "decode only the first n; the extractor is still scored on all", parseCount)
  .option("--tune-only", "stop before the test rows")
  .option("--threads <n>", "for each model", parseCount, DEFAULT_THREADS)
  .parse()
  .opts<Options & { tasks: string[] }>();

const work = resolve(flags.work);
// A missing file should not wait for an earlier task to end.
for (const name of flags.tasks) TASKS[name]!.splits(flags.data);
mkdirSync(work, { recursive: true });
console.log(describeMachine());
for (const name of flags.tasks) {
  console.error(`${name}...`);
  const task = TASKS[name]!;
  const results = await replicate(name, task, { ...flags, work });
  writeFileSync(join(work, name, "results.json"), `${JSON.stringify(results, null, 2)}\n`);
  console.log(`\n${reportOf(name, task, results)}`);
}

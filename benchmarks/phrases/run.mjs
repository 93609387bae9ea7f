// Replicates Mao et al. (2021), "Extract, Denoise, and Enforce". See docs/replication-phrases.md.
import { mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { describeMachine } from "../support/machine.mjs";
import { replicate } from "./replicate.mjs";
import { reportOf } from "./report.mjs";
import { SYSTEMS } from "./systems.mjs";
import { TASKS } from "./tasks.mjs";

function parseCount(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

const anyOf = (flags, description, table) =>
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
  .option("--threads <n>", "for each model", parseCount, Math.min(availableParallelism(), 8))
  .parse()
  .opts();

const work = resolve(flags.work);
// A missing file should not wait for an earlier task to end.
for (const name of flags.tasks) TASKS[name].parts(flags.data);
mkdirSync(work, { recursive: true });
console.log(describeMachine());
for (const name of flags.tasks) {
  console.error(`${name}...`);
  const results = await replicate(name, TASKS[name], { ...flags, work, systems: ["base", ...flags.systems] });
  writeFileSync(join(work, name, "results.json"), `${JSON.stringify(results, null, 2)}\n`);
  console.log(`\n${reportOf(name, TASKS[name], results)}`);
}

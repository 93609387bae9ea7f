import type { Command } from "commander";
import { EXIT } from "../exit.js";
import { report } from "../messages.js";
import { addScoreFlags, checkFlags, type ScoreFlags, withTaggerMetrics } from "../score/flags.js";
import { summaryAsJson, summaryAsTable } from "../score/format.js";
import { scoreRows } from "../score/run.js";

async function score(given: ScoreFlags, command: Command): Promise<void> {
  const flags = withTaggerMetrics(given, command.getOptionValueSource("metrics") !== "default");
  checkFlags(flags);
  const { counts, summary } = await scoreRows(flags);
  console.log(flags.json ? summaryAsJson(counts, summary) : summaryAsTable(counts, summary));
  for (const { message } of summary.warnings) report("warning", message);
  if (counts.failed === 0) return;
  report("error", `${counts.failed} of ${counts.count + counts.failed} rows failed, and the scores leave them out.`);
  process.exitCode = EXIT.failed;
}

export function addScoreCommand(program: Command): void {
  addScoreFlags(program.command("score").description("score texts against references, phrases or plans")).action(score);
}

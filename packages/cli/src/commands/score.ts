import type { Command } from "commander";
import { EXIT } from "../exit.js";
import { report } from "../messages.js";
import { addScoreFlags, type ScoreFlags, settleFlags } from "../score/flags.js";
import { scoresAsJson, summaryAsTable } from "../score/format.js";
import { scoreRows } from "../score/run.js";

async function score(flags: ScoreFlags, command: Command): Promise<void> {
  const summary = await scoreRows(settleFlags(flags, command));
  const { count, failed } = summary;
  console.log(flags.json ? scoresAsJson({ count, failed }, summary) : summaryAsTable(summary, failed));
  for (const { message } of summary.warnings) report("warning", message);
  if (failed === 0) return;
  report("error", `${failed} of ${count + failed} rows failed, and the scores leave them out.`);
  process.exitCode = EXIT.failed;
}

export function addScoreCommand(program: Command): void {
  addScoreFlags(program.command("score").description("score texts against references, phrases or plans")).action(score);
}

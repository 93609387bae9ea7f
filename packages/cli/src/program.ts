import { createRequire } from "node:module";
import { SteerbeamError } from "@steerbeam/metrics";
import { Command, CommanderError } from "commander";
import { addDoctorCommand } from "./commands/doctor.js";
import { addGenerateCommand } from "./commands/generate.js";
import { addProfileCommand } from "./commands/profile.js";
import { addScoreCommand } from "./commands/score.js";
import { EXIT, exitStatusOf } from "./exit.js";
import { report } from "./messages.js";

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };

function createProgram(): Command {
  const program = new Command("steerbeam")
    .description("Text generation that obeys: required phrases and sentence plans, at the speed of plain beam search.")
    .version(version)
    .showHelpAfterError("(add --help for usage)")
    .exitOverride();
  addGenerateCommand(program);
  addDoctorCommand(program);
  addScoreCommand(program);
  addProfileCommand(program);
  return program;
}

/** Runs a command line and gives its exit status. A command reports failed rows through `process.exitCode`. */
export async function main(argv: readonly string[]): Promise<number> {
  // A reader that has seen enough, such as `head`, is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
    process.exit(EXIT.done);
  });
  try {
    await createProgram().parseAsync(argv);
    return Number(process.exitCode ?? EXIT.done);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    if (!(error instanceof SteerbeamError)) throw error;
    report("error", error.message);
    return exitStatusOf(error);
  }
}

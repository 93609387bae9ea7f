import { SteerbeamError } from "@steerbeam/metrics";
import { Command, CommanderError } from "commander";
import { addDoctorCommand } from "./commands/doctor.js";
import { addExtractCommand } from "./commands/extract.js";
import { addGenerateCommand } from "./commands/generate.js";
import { addProfileCommand } from "./commands/profile.js";
import { addScoreCommand } from "./commands/score.js";
import { addServeCommand } from "./commands/serve.js";
import { addTrainCommand } from "./commands/train.js";
import { addWorkerCommand } from "./commands/worker.js";
import { EXIT, exitEarly, exitStatusOf, isExiting } from "./exit.js";
import { fileError } from "./io/file-error.js";
import { report, withoutCredentials } from "./messages.js";
import { VERSION } from "./version.js";

export function createProgram(): Command {
  const program = new Command("steerbeam")
    .description("Text generation that obeys: required phrases and sentence plans, at the speed of plain beam search.")
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(withoutCredentials(text)) })
    .showHelpAfterError("(add --help for usage)")
    .exitOverride();
  addGenerateCommand(program);
  addScoreCommand(program);
  addProfileCommand(program);
  addExtractCommand(program);
  addTrainCommand(program);
  addServeCommand(program);
  addWorkerCommand(program);
  addDoctorCommand(program);
  return program;
}

/** Call it once for the process. */
export function watchStandardStreams(): void {
  // A closed pipe, as after `head`, is not an error.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") report("error", fileError("write", "standard output", error).message);
    void exitEarly(error.code === "EPIPE" ? EXIT.done : EXIT.failed);
  });
  // A closed stderr does not stop the run.
  process.stderr.on("error", () => {});
}

/** Runs a command line and gives its exit status. A command reports failed rows through `process.exitCode`. */
export async function main(argv: readonly string[]): Promise<number> {
  try {
    await createProgram().parseAsync(argv);
    return Number(process.exitCode ?? EXIT.done);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    if (isExiting()) return EXIT.failed;
    if (!(error instanceof SteerbeamError)) throw error;
    report("error", error.message);
    // An open standard input would keep the process alive.
    process.stdin.destroy();
    return exitStatusOf(error);
  }
}

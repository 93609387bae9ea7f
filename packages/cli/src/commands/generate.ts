import type { Command } from "commander";
import { addGenerationFlags } from "../generate/flags.js";
import type { RunFlags } from "../generate/run.js";
import { addWriteFlags } from "../io/write.js";

export function addGenerateCommand(program: Command): void {
  const command = program
    .command("generate")
    .description("write text that holds the required phrases and follows a plan of sentences")
    .argument("[text]", "the source; without it, standard input or the rows of --input");
  addWriteFlags(addGenerationFlags(command).optionsGroup("Output:"))
    .option("--stream", "print the text as it becomes sure")
    .option("--explain <file.html>", "draw the search as a page")
    .optionsGroup("Long runs:")
    .option("--resume", "go on with --output from where an earlier run stopped")
    .option("--queue <url>", "give the rows to workers, through Redis: redis://host:6379")
    .action(async (text: string | undefined, flags: RunFlags) => {
      // Loaded here, so that other commands and --help start without the decoder.
      const { generate } = await import("../generate/run.js");
      await generate(text, flags, async (url, seed) => {
        const { Submitter } = await import("../queue/submitter.js");
        return Submitter.open(url, flags, seed);
      });
    });
}

import type { Command } from "commander";
import { addReadFlags, INPUT_HELP } from "../io/read-flags.js";
import { addWriteFlags } from "../io/write.js";
import { addModelOptions, parseNumber } from "../model-options.js";

export function addExtractCommand(program: Command): void {
  const command = program
    .command("extract")
    .description("list a source's key phrases, as generate --extract would require them")
    .argument("[text]", "the source; without it, standard input or the rows of --input")
    .optionsGroup("Extractor:")
    .option("--extractor <entities|file>", "names, dates and numbers, or a file from train extractor", "entities")
    .option("--max-phrases <n>", "keep the best n; default: 3 entities, or the file's cut-off", parseNumber)
    .option("--min-score <x>", "keep those that score this or more; 0 keeps all", parseNumber)
    .option("--model <name|dir>", "the named-entity checkpoint, or where the file's encoder is now");
  addModelOptions(command)
    .optionsGroup("Input:")
    .option("--input <file>", INPUT_HELP)
    .option("--field <name>", "the field that holds the source; default: source, or text")
    .option("--context <text>", "for a single text: what the extractor was trained to read beside it");
  addReadFlags(command).optionsGroup("Output:");
  // Loaded here, so that other commands and --help start without the decoder.
  addWriteFlags(command).action(async (text, flags) => (await import("../extract/run.js")).extract(text, flags));
}

import type { Command } from "commander";
import { addReadFlags, INPUT_HELP } from "../io/read-flags.js";
import { addModelOptions, parseNumber } from "../model-options.js";

export function addTrainCopyGate(train: Command): void {
  const command = train
    .command("copy-gate")
    .description("learn when a model should copy a token from its source")
    .optionsGroup("Rows:")
    .requiredOption("--input <file>", `the training rows: ${INPUT_HELP}`)
    .option("--validation <file>", "rows that choose the penalty and give the losses; default: a tenth of the input")
    .option("--field <name>", "the field that holds the source; default: source, or text")
    .option("--template <text>", "make the source from fields of the row, as it will be made for generate")
    .option("--reference-field <name>", "the field that holds the reference; default: reference");
  addReadFlags(command)
    .optionsGroup("Model:")
    .requiredOption("--model <name|dir>", "an encoder-decoder checkpoint, which stays as it is");
  addModelOptions(command)
    .option("--max-source-tokens <n>", "default: the model's limit", parseNumber)
    .optionsGroup("Training:")
    .option("--max-tokens <n>", "draw rows until their references have this many tokens; default: 30000", parseNumber)
    .option("--seed <n>", "fixes the split and the draw; default: 0", parseNumber)
    .optionsGroup("Output:")
    .requiredOption("--output <file>", "the gate to write")
    .option("--overwrite", "replace that file if it exists")
    .option("--json", "the report as one JSON object")
    // Loaded here, so that other commands and --help start without the decoder.
    .action(async (flags) => (await import("./copy-gate-run.js")).train(flags));
}

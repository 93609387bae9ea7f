// The trainers' flags. Each trainer is loaded when it runs, so that other commands and --help start without the decoder.
import { OPTIONS } from "@steerbeam/decoding/options";
import { type Command, Option } from "commander";
import { addReadFlags, INPUT_HELP } from "../io/read-flags.js";
import { addFlag, addModelOptions, parseNumber } from "../model-options.js";

function addOutputFlags(command: Command, help: string): Command {
  return command
    .optionsGroup("Output:")
    .requiredOption("--output <file>", help)
    .option("--overwrite", "replace that file if it exists")
    .option("--json", "the report as one JSON object");
}

function addRowFlags(command: Command, validationHelp: string): Command {
  return command
    .optionsGroup("Rows:")
    .requiredOption("--input <file>", `the training rows: ${INPUT_HELP}`)
    .option("--validation <file>", validationHelp)
    .option("--field <name>", "the field that holds the source; default: source, or text");
}

function addLabelFlags(command: Command, inputHelp: string, defaultModel: string): void {
  command
    .optionsGroup("Input:")
    .requiredOption("--input <files...>", inputHelp)
    .option("--test <file>", "sentences to report on, which it never learns from")
    .option("--field <name>", "the sentence's field; default: sentences, sentence or text")
    .option("--label-field <name>", "default: labels or label");
  addReadFlags(command)
    .optionsGroup("Encoder:")
    .option("--model <name|dir>", `default: ${defaultModel}`)
    .option("--layer <n>", "layers to run; default: half for a guide, two thirds for a tagger", parseNumber);
  addOutputFlags(addModelOptions(command), `such as mine.${command.name()}`)
    .option("--seed <n>", "of the cross-validation; default: 0", parseNumber)
    .action(async (flags) => (await import("../train/labels.js")).train(command.name(), flags));
}

function addExtractorFlags(command: Command): void {
  const forEntities = (flag: string, help: string) => new Option(flag, help).conflicts("phrasesField");
  addRowFlags(command, "rows that choose the epoch and the cut-off; default: a tenth of the sources")
    .option("--test <file>", "rows that are only reported on")
    .option("--context-field <name>", "a field to read beside the source, such as a question's answer")
    .addOption(
      forEntities("--reference-field <name>", "the field whose entities are the gold phrases; default: reference"),
    )
    .option("--phrases-field <name>", "a field that lists the gold phrases, in place of the entities");
  addReadFlags(command)
    .optionsGroup("Models:")
    .option("--model <name|dir>", "the frozen encoder; default: sentence-transformers/all-MiniLM-L6-v2")
    .addOption(forEntities("--entity-model <name|dir>", "finds the references' names; default: dslim/bert-base-NER"));
  addModelOptions(command)
    .optionsGroup("Training:")
    .addOption(new Option("--cut-off <kind>", "default: whichever has the better F1").choices(["count", "score"]))
    .option("--epochs <n>", "passes over the rows; default: 4, or more for few rows", parseNumber)
    .option("--seed <n>", "fixes the split, the order and the first weights; default: 0", parseNumber);
  addOutputFlags(command, "the extractor to write");
  command.action(async (flags) => (await import("../train/extractor.js")).train(flags));
}

function addCopyGateFlags(command: Command): void {
  addRowFlags(command, "rows that choose the penalty and give the losses; default: a tenth of the input")
    .option("--template <text>", "make the source from fields of the row, as it will be made for generate")
    .option("--reference-field <name>", "the field that holds the reference; default: reference");
  addReadFlags(command)
    .optionsGroup("Model:")
    .requiredOption("--model <name|dir>", "an encoder-decoder checkpoint, which stays as it is");
  addFlag(command, "base", OPTIONS.base);
  addModelOptions(command)
    .option("--max-source-tokens <n>", "default: the model's limit", parseNumber)
    .optionsGroup("Training:")
    .option("--max-tokens <n>", "draw rows until their references have this many tokens; default: 30000", parseNumber)
    .option("--seed <n>", "fixes the split and the draw; default: 0", parseNumber);
  addOutputFlags(command, "the gate to write");
  command.action(async (flags) => (await import("../train/copy-gate.js")).train(flags));
}

export function addTrainCommand(program: Command): void {
  const train = program.command("train").description("train a small head over a frozen model, from your own rows");
  const add = (name: string, description: string) => train.command(name).description(description);
  const guide = add("guide", "learn a guide for --structure, and its openers, from labelled sentences");
  addLabelFlags(guide, "rows of sentence and label, or of the lists sentences and labels", "intfloat/e5-small-v2");
  const tagger = add("tagger", "learn a judge of structure for score --tagger, from texts with labelled sentences");
  addLabelFlags(tagger, "a row for each text, with the lists sentences and labels", "FacebookAI/roberta-base");
  addExtractorFlags(add("extractor", "learn which of a source's phrases reach its reference"));
  addCopyGateFlags(add("copy-gate", "learn when a model should copy a token from its source"));
}

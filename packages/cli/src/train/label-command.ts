// The command that trains a guide or a tagger: both learn from labelled sentences, and take the same flags.
import { statSync } from "node:fs";
import type { TrainingProgress } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import type { Command } from "commander";
import { addReadFlags } from "../io/read-flags.js";
import { addModelOptions, loadOptionsOf, type ModelFlags, parseNumber } from "../model-options.js";
import { reportAsText } from "./label-report.js";
import { type LabelledFlags, readLabelled } from "./labelled.js";

interface Flags extends ModelFlags, LabelledFlags {
  readonly input: readonly string[];
  readonly output: string;
  readonly test?: string;
  readonly model?: string;
  readonly layer?: number;
  readonly seed?: number;
  readonly overwrite?: boolean;
  readonly json?: boolean;
}

interface Kind {
  readonly name: "guide" | "tagger";
  readonly description: string;
  readonly inputHelp: string;
  readonly defaultModel: string;
}

/** A line for each stage. In a terminal it counts up in place. */
function showTraining(): (progress: TrainingProgress) => void {
  let current: string | undefined;
  return ({ stage, done, total }) => {
    const text = stage === "encode" ? `Encoding ${total} sentences` : `Fitting ${total} times`;
    if (process.stderr.isTTY) process.stderr.write(done < total ? `\r${text}: ${done}\x1b[K` : "\r\x1b[K");
    else if (stage !== current) console.error(text);
    current = stage;
  };
}

function checkPaths({ input, test, output }: Flags): void {
  const refuse = (message: string) => {
    throw new SteerbeamError("CONFLICTING_OPTIONS", message);
  };
  const identity = (path: string) => {
    try {
      const { dev, ino } = statSync(path, { bigint: true });
      return `${dev}:${ino}`;
    } catch {
      return path;
    }
  };
  if (output === "-") refuse("The report goes to standard output. Give --output a file.");
  const inputs = [...input, ...(test === undefined ? [] : [test])];
  const identities = inputs.map(identity);
  const twice = inputs.find((_, index) => identities.indexOf(identities[index]!) < index);
  if (twice) refuse(`${twice} is given twice. Held-out and test sentences must be ones that training has not seen.`);
  if (identities.includes(identity(output))) refuse(`${output} is an input. Give --output another file.`);
}

async function run(kind: Kind, flags: Flags): Promise<void> {
  checkPaths(flags);
  const passages = await readLabelled(flags.input, flags);
  const test = flags.test === undefined ? undefined : await readLabelled([flags.test], flags);
  const { trainGuide, trainTagger } = await import("@steerbeam/decoding/internal");
  const { model, layer, seed, overwrite, output } = flags;
  const options = { ...loadOptionsOf(flags), model, layer, seed, overwrite, test, onTraining: showTraining() };
  const report = await (kind.name === "guide" ? trainGuide : trainTagger)(passages, output, options);
  console.log(flags.json ? JSON.stringify({ output, ...report }) : reportAsText(output, report));
}

export function addLabelCommand(parent: Command, kind: Kind): void {
  const command = parent
    .command(kind.name)
    .description(kind.description)
    .optionsGroup("Input:")
    .requiredOption("--input <files...>", kind.inputHelp)
    .option("--test <file>", "sentences to report on, which it never learns from")
    .option("--field <name>", "the sentence's field; default: sentences, sentence or text")
    .option("--label-field <name>", "default: labels or label");
  addReadFlags(command)
    .optionsGroup("Encoder:")
    .option("--model <name|dir>", `default: ${kind.defaultModel}`)
    .option("--layer <n>", "layers to run; default: half for a guide, two thirds for a tagger", parseNumber);
  addModelOptions(command)
    .optionsGroup("Output:")
    .requiredOption("--output <file>", `such as mine.${kind.name}`)
    .option("--overwrite", "replace that file if it exists")
    .option("--seed <n>", "of the cross-validation; default: 0", parseNumber)
    .option("--json", "the report as one JSON object")
    .action((flags: Flags) => run(kind, flags));
}

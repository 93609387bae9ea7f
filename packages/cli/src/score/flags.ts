import { type Command, InvalidArgumentError, Option } from "commander";
import { refuseUsage } from "../exit.js";
import { addReadFlags, INPUT_HELP, type ReadFlags } from "../io/read-flags.js";
import { addModelOptions, parseNumber } from "../model-options.js";
import { CATALOG, type MetricFlags, type MetricName } from "./catalog.js";

const METRIC_NAMES = Object.keys(CATALOG) as MetricName[];

/** The metrics that a flag applies to. */
const metricsWith = (flag: string) =>
  METRIC_NAMES.filter((name) => [CATALOG[name].flags, CATALOG[name].otherFlags].flat().some((each) => each === flag));

export interface ScoreFlags extends MetricFlags, ReadFlags {
  readonly input?: string;
  readonly field?: string;
  readonly referenceField?: string;
  readonly candidates?: string;
  readonly references?: readonly string[];
  readonly groupBySource?: boolean;
  readonly metrics: readonly MetricName[];
  readonly bootstrap?: boolean;
  readonly samples?: number;
  readonly seed?: number;
  readonly baseline?: string;
  readonly json?: boolean;
  readonly perItem?: string;
  readonly overwrite?: boolean;
}

function parseMetrics(list: string): MetricName[] {
  const names = list.split(",").map((name) => name.trim().toLowerCase());
  const unknown = names.find((name) => !Object.hasOwn(CATALOG, name));
  if (unknown === undefined) return [...new Set(names as MetricName[])];
  throw new InvalidArgumentError(`There is no metric "${unknown}". Choose from ${METRIC_NAMES.join(", ")}.`);
}

export function addScoreFlags(command: Command): Command {
  const choice = (flags: string, description: string, choices: readonly string[]) =>
    new Option(flags, description).choices(choices);
  command
    .optionsGroup("Input:")
    .option("--input <file>", INPUT_HELP)
    .option("--field <name>", "the field that holds the candidate; default: candidate, or text")
    .option("--reference-field <name>", "default: reference, references, summary or highlights")
    .option("--candidates <file>", "plain text, a candidate on each line")
    .option("--references <files...>", "plain text, line for line with --candidates")
    .option("--group-by-source", "merge rows with one source: all their references, and the last candidate");
  addReadFlags(command)
    .optionsGroup("Metrics:")
    .addOption(
      new Option("--metrics <list>", METRIC_NAMES.join(", "))
        .argParser(parseMetrics)
        .default(["rouge", "bleu", "chrf"], "rouge,bleu,chrf"),
    )
    .option("--stem", "rouge: stem English words, as most papers do")
    .option("--split-sentences", "rouge: find Lsum's sentences, rather than take one to a line")
    .addOption(
      choice("--rouge-tokenizer <name>", "rouge: ascii, the default, drops other letters", ["ascii", "unicode"]),
    )
    .addOption(choice("--rouge-order <n>", "rouge: add ROUGE-3 and on, up to n", [..."23456789"]))
    .addOption(
      choice("--tokenizer <name>", "bleu, meteor: 13a by default; coco: none", ["13a", "intl", "zh", "char", "none"]),
    )
    .option("--lowercase", "bleu, chrf, coco: ignore case")
    .addOption(choice("--smoothing <name>", "bleu: exp by default", ["exp", "floor", "add-k", "none"]))
    .option("--case-sensitive", "ter: tell upper case from lower")
    .option("--normalized", "ter: split punctuation from words")
    .addOption(Object.assign(new Option("--no-punct", "ter: remove punctuation"), { negate: false }))
    .option("--asian-support", "ter: extend those two to Chinese and Japanese")
    .option("--wordnet", "meteor: match synonyms too; needs the package @steerbeam/wordnet")
    .option("--tagger <file>", "structure, segments: the judge, from train tagger; by itself it chooses both metrics")
    .option("--ignore-case", "coverage: match phrases in any case, as generate --ignore-case does")
    .addOption(
      choice("--match <name>", "coverage, fulfilment: whole words by default", ["words", "inflected", "substring"]),
    )
    .option("--glossary <file>", "coverage: count the targets of the source's terms; by itself it adds the metric")
    .option("--from <lang>", "coverage: the source's language, where the glossary has several")
    .option("--to <lang>", "coverage: the candidates' language, likewise")
    .option("--checker <name|dir>", "support: an entailment checkpoint, or overlap; default: as in generate")
    .option("--likelihood-model <name|dir>", "likelihood: the checkpoint, of any kind that generate takes")
    .option(
      "--template <text>",
      'likelihood: what the model reads first, as in "summarize: {source}"; default: the source',
    )
    .option("--chat", "likelihood: wrap that in the checkpoint's chat template")
    .option("--model <name|dir>", "bertscore: the encoder; default: roberta-large")
    .option("--layer <n>", "bertscore: layers to run; default: the published choice, or else all", parseNumber)
    .option("--idf", "bertscore: weigh tokens by their rarity in the references")
    .option("--rescale", "bertscore: map the published English baseline to 0");
  addModelOptions(command, {
    precision: "bertscore: fp32 by default; the other models: int8",
    threads: "default: the machine's",
  });
  return command
    .optionsGroup("Uncertainty:")
    .option("--bootstrap", "add 95% intervals")
    .option("--baseline <file>", "test against another system's outputs, row for row and in the same format")
    .option("--samples <n>", "of the resampling; default: 1000", parseNumber)
    .option("--seed <n>", "of the resampling; default: 0", parseNumber)
    .optionsGroup("Output:")
    .option("--json", "the corpus's scores as one JSON object")
    .option("--per-item <file>", "write each row's scores as JSON Lines")
    .option("--overwrite", "replace the --per-item file if it exists");
}

export function inputPaths({ input, candidates, references = [], baseline, tagger, glossary }: ScoreFlags): string[] {
  return [input, candidates, ...references, baseline, tagger, glossary].filter((path) => path !== undefined);
}

function checkInputs(flags: ScoreFlags): void {
  const plain = [flags.candidates, flags.references].filter((given) => given !== undefined).length;
  if (plain !== (flags.input === undefined ? 2 : 0))
    refuseUsage("Give either --input, or --candidates with --references.");
  if (inputPaths(flags).filter((path) => path === "-").length > 1) refuseUsage("Only one input can be standard input.");
  const needsFields = flags.metrics.find((name) => CATALOG[name].itemOf);
  if (flags.input === undefined && (needsFields || flags.groupBySource)) {
    refuseUsage(
      `${needsFields ?? "--group-by-source"} reads fields that plain text lacks. Give JSON Lines with --input.`,
    );
  }
}

/** Adds the metrics that a tagger implies, and refuses flags that clash or would do nothing. */
export function settleFlags(given: ScoreFlags, command: Command): ScoreFlags {
  const flags = { ...given };
  const judged = metricsWith("tagger");
  if (flags.tagger !== undefined && !flags.metrics.some((name) => judged.includes(name))) {
    flags.metrics = command.getOptionValueSource("metrics") === "default" ? judged : [...flags.metrics, ...judged];
  }
  if (flags.glossary !== undefined && !flags.metrics.includes("coverage"))
    flags.metrics = [...flags.metrics, "coverage"];
  if (flags.glossary === undefined && (flags.from ?? flags.to) !== undefined) {
    refuseUsage("--from and --to choose among a glossary's languages. Add --glossary, or leave them out.");
  }
  if (flags.match === "substring" && !flags.metrics.includes("fulfilment")) {
    refuseUsage("--match substring is for fulfilment. Add that to --metrics, or leave the flag out.");
  }
  checkInputs(flags);
  for (const flag of Object.keys(flags)) {
    if (flags.tagger !== undefined && (flag === "precision" || flag === "device")) continue;
    const users = metricsWith(flag);
    if (users.length > 0 && !users.some((name) => flags.metrics.includes(name))) {
      refuseUsage(`\`${flag}\` is for ${users.join(" or ")}. Add that to --metrics, or leave the flag out.`);
    }
  }
  if ((flags.seed ?? flags.samples) !== undefined && flags.bootstrap === undefined && flags.baseline === undefined) {
    refuseUsage("--samples and --seed are for --bootstrap or --baseline. Add one, or leave them out.");
  }
  if (flags.overwrite && flags.perItem === undefined)
    refuseUsage("--overwrite is for --per-item. Add it, or leave it out.");
  if (flags.metrics.includes("likelihood") && flags.likelihoodModel === undefined) {
    refuseUsage("The likelihood metric needs a model. Name one with --likelihood-model.");
  }
  if (flags.checker === "none") refuseUsage("The support metric needs a checker. Name a checkpoint, or overlap.");
  if (flags.perItem === "-") refuseUsage("The corpus's scores go to standard output. Give --per-item a file.");
  return flags;
}

// The flags that `profile` adds to those of `generate`.
import { OPTIONS } from "@steerbeam/decoding/options";
import { type Command, InvalidArgumentError, Option } from "commander";
import { refuseUsage } from "../exit.js";
import type { GenerationFlags } from "../generate/flags.js";
import { parseNumber } from "../model-options.js";

/** What decides the work that is timed. */
export interface Settings extends GenerationFlags {
  readonly sourceTokens?: number;
  readonly newTokens?: number;
}

/** A setting's values in a sweep. */
interface Axis {
  readonly name: string;
  readonly values: readonly (number | string)[];
}

export interface ProfileFlags extends Settings {
  readonly warmup: number;
  readonly repeats: number;
  readonly operators: boolean;
  readonly sweep?: readonly Axis[];
  readonly load?: string;
  readonly compare?: string;
  readonly threshold?: number;
  readonly json?: boolean;
  readonly output?: string;
  readonly trace?: string;
  readonly html?: string;
  readonly overwrite?: boolean;
}

/** The swept settings of one run, by their flags' names. */
export type Point = Readonly<Record<string, number | string>>;

export const DEFAULT_THRESHOLD = 5;

const wholeNumber = (min: number, max: number) => (value: string) => {
  const number = parseNumber(value);
  if (Number.isInteger(number) && number >= min && number <= max) return number;
  throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
};

function percentage(value: string): number {
  const number = parseNumber(value.replace(/%$/, ""));
  if (number >= 0 && number < 100) return number;
  throw new InvalidArgumentError("It must be a percentage, from 0 to under 100.");
}

const oneOf = (choices: readonly string[]) => (value: string) => {
  if (choices.includes(value)) return value;
  throw new InvalidArgumentError(`Each value must be one of ${choices.join(", ")}.`);
};

const sourceTokens = wholeNumber(4, 100_000);
const newTokens = wholeNumber(1, 100_000);

/** Each value is checked here, so that a mistake in the last one does not waste the runs before it. */
const SWEEPABLE = new Map<string, (value: string) => number | string>([
  ["beams", wholeNumber(1, 256)],
  ["batch", wholeNumber(1, 1024)],
  ["threads", wholeNumber(1, 1024)],
  ["precision", oneOf(OPTIONS.precision.choices!)],
  ["speculate", oneOf(["true", "false"])],
  ["options", wholeNumber(1, 64)],
  ["keep", wholeNumber(1, 64)],
  ["source-tokens", sourceTokens],
  ["new-tokens", newTokens],
]);
const SWEEPABLE_NAMES = [...SWEEPABLE.keys()].join(", ");

function addAxis(given: string, earlier: readonly Axis[] = []): Axis[] {
  const [, name = "", list = ""] = /^([^=]+)=(.*)$/s.exec(given) ?? [];
  const parse = SWEEPABLE.get(name);
  if (!parse) throw new InvalidArgumentError(`Write NAME=A,B with one of ${SWEEPABLE_NAMES}.`);
  if (earlier.some((axis) => axis.name === name)) throw new InvalidArgumentError(`Give all values of ${name} at once.`);
  return [...earlier, { name, values: [...new Set(list.split(",").map((value) => parse(value.trim())))] }];
}

/** The flags that a saved profile has a use for. */
const FOR_REPORT = ["load", "compare", "threshold", "json", "output", "html", "overwrite"];

export function addProfileFlags(command: Command): Command {
  const load = new Option("--load <file>", "report on a saved profile, in place of --model and a run");
  command
    .optionsGroup("Measurement:")
    .option("--source-tokens <n>", "with no input: made-up sources of this length, as many as --batch", sourceTokens)
    .option("--new-tokens <n>", "make every output this long", newTokens)
    .option("--warmup <n>", "untimed runs over the inputs", wholeNumber(0, 1000), 1)
    .option("--repeats <n>", "timed runs over the inputs", wholeNumber(1, 1000), 3)
    .option("--no-operators", "skip the extra run that times each operator")
    .option("--sweep <name=a,b>", `measure each value of ${SWEEPABLE_NAMES}; repeatable`, addAxis)
    .addOption(load)
    .option("--compare <file>", "a saved profile; exit with status 3 if this run is slower")
    .option(
      "--threshold <percent>",
      `the loss of speed that --compare allows; default: ${DEFAULT_THRESHOLD}`,
      percentage,
    )
    .optionsGroup("Output:")
    .option("--json", "print the profile as JSON")
    .option("--output <file>", "save the profile as JSON, for --load and --compare")
    .option("--trace <file>", "save a Chrome trace, for Perfetto")
    .option("--html <file>", "save a page of charts that needs no network")
    .option("--overwrite", "replace those files if they exist");
  load.conflicts(command.options.map((option) => option.attributeName()).filter((name) => !FOR_REPORT.includes(name)));
  const model = command.options.find(({ long }) => long === "--model")!;
  return command.on("option:load", () => model.makeOptionMandatory(false));
}

const keyOf = (name: string) => name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()) as keyof Settings;

/** Every combination of the swept values. With no sweep, that is one empty point. */
export function pointsOf(flags: ProfileFlags): Point[] {
  return (flags.sweep ?? []).reduce<Point[]>(
    (points, { name, values }) => {
      const given: unknown = settingsAt(flags, {})[keyOf(name)];
      if (given !== undefined)
        refuseUsage(`--${given === false ? "no-" : ""}${name} is also swept. Remove one of them.`);
      return points.flatMap((point) => values.map((value) => ({ ...point, [name]: value })));
    },
    [{}],
  );
}

/** These say how to measure and report, and do not change the work. */
const NOT_SETTINGS = /^(warmup|repeats|operators|sweep|compare|threshold|json|output|trace|html|overwrite)$/;

export function settingsAt(flags: ProfileFlags, point: Point): Settings {
  // Commander sets a flag that has only a --no- form to true when it is not given.
  const given = Object.entries(flags).filter(
    ([name, value]) => !NOT_SETTINGS.test(name) && !(name === "quotes" && value),
  );
  const swept = Object.entries(point).map(([name, value]) => [
    keyOf(name),
    name === "speculate" ? value === "true" : value,
  ]);
  return Object.fromEntries([...given, ...swept]);
}

export const labelOf = (point: Point): string =>
  Object.entries(point)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");

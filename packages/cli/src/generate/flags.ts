// The flags that say what to generate, and the library options that they stand for.
import type { ChatMessage, GenerateOptions, Glossary, Phrase } from "@steerbeam/decoding";
import { type Flags, OPTION_GROUPS, type OptionSpec, optionsWhere } from "@steerbeam/decoding/options";
import type { Command } from "commander";
import { refuseUsage } from "../exit.js";
import { listField } from "../io/fields.js";
import { parseLiteral } from "../io/literal.js";
import { addReadFlags, INPUT_HELP, type ReadFlags, readFlagOf } from "../io/read-flags.js";
import { addFlag } from "../model-options.js";
import { parseSchema, type Shapes, schemaText } from "./shapes.js";

export interface GenerationFlags extends Flags, ReadFlags {
  readonly model: string;
  readonly input?: string;
}

export function addGenerationFlags(command: Command): Command {
  for (const [heading, specs] of Object.entries(OPTION_GROUPS)) {
    command.optionsGroup(`${heading}:`);
    if (heading === "Input") addReadFlags(command.option("--input <file>", INPUT_HELP));
    for (const [name, spec] of Object.entries(specs)) addFlag(command, name, spec);
  }
  return command.hook("preAction", async () => {
    const { schema } = command.opts<GenerationFlags>();
    if (schema !== undefined) command.setOptionValue("schema", await schemaText(schema));
  });
}

/** For a command that loads models once, and takes the other options with each piece of work. */
export function addLoadingFlags(command: Command): Command {
  for (const [heading, specs] of Object.entries(OPTION_GROUPS)) {
    for (const [name, spec] of Object.entries(specs))
      if (isForLoading(spec)) addFlag(command.optionsGroup(`${heading}:`), name, spec);
  }
  return command;
}

/** The flags that were given, of those whose options pass a test. */
export function flagsWhere(flags: object, test: (spec: OptionSpec) => unknown): Record<string, unknown> {
  const names = new Set<string>(optionsWhere((spec) => spec.type !== "code" && test(spec)).map(([name]) => name));
  return Object.fromEntries(Object.entries(flags).filter(([name, value]) => names.has(name) && value !== undefined));
}

/** Whether an option says what to load and how. Those are a worker's own, and no job can set them. */
export const isForLoading = ({ of, loads }: OptionSpec): boolean => of === "load" || loads === true;

/** The files and folders that a run reads. */
export const filesOf = (flags: GenerationFlags): string[] =>
  [flags.input ?? "-", ...Object.values(flagsWhere(flags, ({ loads }) => loads))].filter(
    (name) => typeof name === "string",
  );

/** A flag's list: "a | b", or a JSON array of strings. Any other text, such as "[1]", is one entry. */
function listFlag(value: string, name: string): string[] {
  const entries = listField(value, name);
  return entries.length > 0 && entries.every((entry) => typeof entry === "string") ? entries : [value];
}

function phraseFlag(value: string): Phrase {
  const alternatives = listFlag(value, "--require");
  return alternatives.length === 1 ? alternatives[0]! : alternatives;
}

/** The controls that a row may override. */
export interface Controls extends Shapes {
  readonly require?: readonly Phrase[];
  readonly forbid?: readonly string[];
  readonly structure?: readonly string[];
  /** The row's own terms, beside those of --glossary. */
  readonly glossary?: Glossary;
  /** In place of the source. */
  readonly messages?: readonly ChatMessage[];
}

export function controlsOf({ require, forbid, structure }: GenerationFlags): Controls {
  return {
    require: require?.map(phraseFlag),
    forbid: forbid?.flatMap((value) => listFlag(value, "--forbid")),
    structure: structure === undefined ? undefined : listFlag(structure, "--structure"),
  };
}

/** Only those that are given. */
export function shapesOf({ schema, pattern, choice }: GenerationFlags): Shapes {
  return {
    ...(schema !== undefined && { schema: parseSchema(schema) }),
    ...(pattern !== undefined && { pattern }),
    ...(choice && { choice: choice.flatMap((value) => listFlag(value, "--choice")) }),
  };
}

/** A flag has JSON, where a server's request has the object itself. The library refuses anything else. */
function variablesOf(value: unknown): GenerateOptions["chatVariables"] {
  return (typeof value === "string" ? (parseLiteral(value) ?? value) : value) as GenerateOptions["chatVariables"];
}

/** The flags that are library options as they stand. */
export function decodingOf(
  flags: GenerationFlags,
): Omit<Flags<"generate">, keyof Controls | "chatVariables"> & Pick<GenerateOptions, "chatVariables"> {
  const { require, forbid, schema, pattern, choice, ...plain } = flagsWhere(flags, ({ of }) => of === "generate");
  return plain.chatVariables === undefined ? plain : { ...plain, chatVariables: variablesOf(plain.chatVariables) };
}

export const planningOf = (flags: GenerationFlags): Flags<"structure"> =>
  flagsWhere(flags, ({ of }) => of === "structure");

/** Whether the template shows the plan to the model, which then has a use for one even with no guide. */
export const promptsWithPlan = ({ template = "" }: GenerationFlags): boolean =>
  template.replaceAll("{{", "").includes("{structure}");

/** Refuses flags that would do nothing. */
export function checkFlags(flags: GenerationFlags): void {
  const given = (...names: (keyof GenerationFlags)[]) => names.find((name) => flags[name] !== undefined);
  const needing = (other: string) => Object.keys(flagsWhere(flags, ({ needs }) => needs === other));
  // A template can show a plan to the model with no guide.
  const needsGuide =
    needing("guide").find((name) => name !== "unit") ?? (!promptsWithPlan(flags) && given("structure", "unit"));
  if (needsGuide && flags.guide === undefined)
    refuseUsage(`\`${needsGuide}\` needs a classifier. Name one with --guide.`);
  const [needsExtractor] = needing("extract");
  if (needsExtractor && !given("extract"))
    refuseUsage(`\`${needsExtractor}\` needs an extractor. Add --extract, or remove it.`);
  if (given("checker") && !flags.grounded) refuseUsage("--checker needs --grounded. Add it, or remove the checker.");
  if (flags.input !== undefined) return;
  const needsPhrases = given("require", "glossary", "extract")
    ? undefined
    : given("enforce", "allocation", ...(given("forbid") ? [] : (["ignoreCase"] as const)));
  const idle = needsPhrases ?? (given("require") ? undefined : given("ordered"));
  if (idle) refuseUsage(`\`${idle}\` has no phrase to act on. Add --require, or remove it.`);
  const ofRows = given("field", "map");
  const needsRows = ofRows ? `--${ofRows}` : readFlagOf(flags);
  if (needsRows) refuseUsage(`${needsRows} applies to the rows of a file. Add --input, or remove it.`);
}

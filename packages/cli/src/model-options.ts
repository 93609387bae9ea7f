// Flags from the table of options, and those of every command that loads a model.
import type { LoadOptions } from "@steerbeam/decoding";
import { OPTIONS, type OptionSpec } from "@steerbeam/decoding/options";
import { type Command, InvalidArgumentError, Option } from "commander";
import { flagOf } from "./messages.js";
import { showLoadProgress } from "./progress.js";

export type ModelFlags = Pick<LoadOptions, "precision" | "device" | "threads" | "revision">;

/** Parses a flag's number. Its range is the library's to check. */
export function parseNumber(value: string): number {
  if (value.trim() === "" || !Number.isFinite(Number(value))) throw new InvalidArgumentError("It must be a number.");
  return Number(value);
}

export function addFlag(
  command: Command,
  name: string,
  { type, value, help, range, choices, negation }: OptionSpec,
): void {
  if (type === "code") return;
  const option = new Option(value ? `${flagOf(name)} <${value}>` : flagOf(name), help).makeOptionMandatory(
    name === "model",
  );
  if (range) option.argParser(parseNumber);
  if (choices) option.choices(choices);
  if (type === "list") option.argParser((entry, earlier?: readonly string[] | false) => [...(earlier || []), entry]);
  // Commander would take --no-repeat-ngram for the negation of a --repeat-ngram.
  command.addOption(Object.assign(option, { negate: false }));
  if (negation) command.option(flagOf(name).replace("--", "--no-"), negation);
}

/** `help` is for a command whose defaults differ. */
export function addModelOptions(command: Command, help: Partial<Record<keyof ModelFlags, string>> = {}): Command {
  for (const name of ["revision", "precision", "device", "threads"] as const)
    addFlag(command, name, { ...OPTIONS[name], help: help[name] ?? OPTIONS[name].help });
  return command;
}

export function loadOptionsOf({ precision, device, threads, revision }: ModelFlags): LoadOptions {
  return { precision, device, threads, revision, onProgress: showLoadProgress() };
}

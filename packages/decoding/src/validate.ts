import { inspect } from "node:util";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { type OptionSpec, optionsWhere } from "./options.js";

/** Schemas whose messages finish the sentence "`name` must be ...". */
export const wholeNumber = (min: number, max: number) =>
  z.int(`a whole number from ${min} to ${max}`).min(min).max(max);
export const number = (min: number, max: number) => z.number(`a number from ${min} to ${max}`).min(min).max(max);
export const flag = z.boolean("true or false");
export const text = z.string("a string");
export const oneOf = <const T extends readonly [string, ...string[]]>(values: T) =>
  z.enum(values, `one of ${values.join(", ")}`);
export const callback = <T>() => z.custom<T>((value) => typeof value === "function", "a function");
export const abortSignal = z.instanceof(AbortSignal, { error: "an AbortSignal" });

function schemaOf({ type, range, choices }: OptionSpec): z.ZodType {
  if (range) return (type === "whole" ? wholeNumber : number)(...range);
  return choices ? oneOf(choices) : type === "switch" ? flag : type === "text" ? text : callback();
}

/** The checks of the options that the library takes in one place, from their table. */
export const schemasOf = (place: OptionSpec["of"]): Record<string, z.ZodType> =>
  Object.fromEntries(optionsWhere(({ of }) => of === place).map(([name, spec]) => [name, schemaOf(spec).optional()]));

/** An object of optional settings, in which an unknown name is an error that lists the known ones. */
export function settings<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = `The options are ${Object.keys(shape).join(", ")}.`;
  return z.strictObject(shape, { error: (issue) => (issue.code === "unrecognized_keys" ? known : "an object") });
}

/** JSON where it has a spelling, as it has none for a bigint or a cycle. */
function spelt(value: unknown): string {
  try {
    if (typeof value === "string" || Array.isArray(value)) return JSON.stringify(value);
  } catch {}
  return inspect(value, { breakLength: Infinity, compact: true, depth: 1 });
}

/** A user's value as a message shows it: quoted, with control characters escaped, and not too long. */
export function quote(value: unknown): string {
  const shown = spelt(value);
  return shown.length > 80 ? `${shown.slice(0, 77)}...` : shown;
}

/** Checks a caller's options. Messages put option names in backticks, which the command line shows as its flags. */
export function validate<T>(schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options, { reportInput: true });
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  if (issue.code === "unrecognized_keys") {
    throw new SteerbeamError("INVALID_OPTION", `Unknown option ${quote(issue.keys[0])}. ${issue.message}`);
  }
  const name = issue.path.filter((part) => typeof part === "string").join(".") || "options";
  throw new SteerbeamError("INVALID_OPTION", `\`${name}\` must be ${issue.message}, but is ${quote(issue.input)}.`);
}

export function refuseClash(message: string): never {
  throw new SteerbeamError("CONFLICTING_OPTIONS", message);
}

export function checkSource(source: unknown): asserts source is string {
  if (typeof source !== "string") {
    throw new SteerbeamError("INVALID_SOURCE", `The source must be a string, but is ${quote(source)}.`);
  }
  if (source.trim() === "") throw new SteerbeamError("EMPTY_SOURCE", "The source is empty. Give the model some text.");
}

export function checkSentences(sentences: unknown, call: string): void {
  if (!Array.isArray(sentences) || [...sentences].some((sentence) => typeof sentence !== "string")) {
    throw new SteerbeamError("INVALID_SOURCE", `${call}() takes a list of strings.`);
  }
}

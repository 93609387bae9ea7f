// Option checks. This package installs with no dependency, so it has no schema library.
import { inspect } from "node:util";
import { SteerbeamError } from "@steerbeam/core-native";

export interface Rule {
  readonly expected: string;
  accepts(value: unknown): boolean;
}

/** A rule for every option, so that none is declared and then left unchecked. */
export type Rules<Options> = { readonly [Name in keyof Options]-?: Rule };

export const flag: Rule = { expected: "true or false", accepts: (value) => typeof value === "boolean" };

export function oneOf(...choices: readonly string[]): Rule {
  return { expected: `one of ${choices.join(", ")}`, accepts: (value) => choices.includes(value as string) };
}

export function wholeNumber(min: number, max: number): Rule {
  return {
    expected: `a whole number from ${min} to ${max}`,
    accepts: (value) => Number.isInteger(value) && (value as number) >= min && (value as number) <= max,
  };
}

export function numberBetween(above: number, below: number): Rule {
  return {
    expected: `a number above ${above} and below ${below}`,
    accepts: (value) => typeof value === "number" && value > above && value < below,
  };
}

export function withMethods(expected: string, ...methods: readonly string[]): Rule {
  return {
    expected,
    accepts: (value) => isRecord(value) && methods.every((name) => typeof value[name] === "function"),
  };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Formats a value for an error message. */
export function describe(value: unknown): string {
  return inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 40, breakLength: Infinity });
}

/** Throws for an unknown option or a wrong value. An option that is `undefined` is unset. */
export function checkOptions(owner: string, options: unknown, rules: Readonly<Record<string, Rule>>): void {
  if (!isRecord(options)) {
    throw new SteerbeamError("INVALID_OPTION", `The options of ${owner} must be an object, not ${describe(options)}.`);
  }
  for (const [name, value] of Object.entries(options)) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      const known = Object.keys(rules).join(", ") || "none";
      throw new SteerbeamError("INVALID_OPTION", `${owner} has no option "${name}". It takes ${known}.`);
    }
    if (value !== undefined && !rule.accepts(value)) {
      throw new SteerbeamError("INVALID_OPTION", `\`${name}\` must be ${rule.expected}, not ${describe(value)}.`);
    }
  }
}

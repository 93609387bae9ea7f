// Checks for the values that `parseArgs` gives.
import { availableParallelism } from "node:os";

/** As many as Steerbeam uses when it is not told. */
export const DEFAULT_THREADS = Math.min(availableParallelism(), 8);

export function usageError(message: string): never {
  console.error(message);
  process.exit(2);
}

/** A flag that takes a value and has a default. */
export const withDefault = (value: string | number) => ({ type: "string", default: String(value) }) as const;

export function oneOf<Name extends string>(name: string, names: readonly Name[]): Name {
  return names.find((each) => each === name) ?? usageError(`"${name}" is not one of ${names.join(", ")}.`);
}

export const lookUp = <Value>(name: string, table: Readonly<Record<string, Value>>): Value =>
  table[oneOf(name, Object.keys(table))]!;

export function numberFlag(name: string, text: string, least = 1): number {
  if (text.trim() !== "" && Number(text) >= least) return Number(text);
  return usageError(`--${name} takes a number of at least ${least}, not "${text}".`);
}

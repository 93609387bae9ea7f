// A JSON Schema, or a validator that gives one: https://standardschema.dev.
import { SteerbeamError } from "@steerbeam/core-native";
import { messageOf } from "../checkpoint/system.js";

export type JsonSchema = boolean | object;

/** What is needed of a Standard Schema, such as one of Zod's. */
export interface StandardSchema<Value = unknown> {
  readonly "~standard": {
    readonly types?: { readonly output: Value } | undefined;
    readonly jsonSchema: { input(options: { readonly target: "draft-2020-12" }): object };
    validate?(value: unknown): unknown;
  };
}

interface Verdict {
  readonly value?: unknown;
  readonly issues?: readonly { readonly message: string; readonly path?: readonly unknown[] }[];
}

const isPlain = (value: unknown): value is object =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** Zod hides one in each JSON Schema that it gives. That would not show what was changed since. */
const standardOf = (schema: unknown) =>
  ((isPlain(schema) ? { ...schema } : schema) as Partial<StandardSchema> | null)?.["~standard"];

export function isSchema(value: unknown): boolean {
  const standard = standardOf(value);
  if (standard) return typeof standard.jsonSchema?.input === "function";
  return typeof value === "boolean" || isPlain(value);
}

const converted = new WeakMap<object, string>();

export function jsonOf(schema: JsonSchema | StandardSchema): string {
  const standard = standardOf(schema);
  try {
    if (!standard) return JSON.stringify(schema);
    const text = converted.get(standard) ?? JSON.stringify(standard.jsonSchema.input({ target: "draft-2020-12" }));
    converted.set(standard, text);
    return text;
  } catch (cause) {
    const reason = cause instanceof RangeError ? "it is nested too deeply" : messageOf(cause).split("\n")[0];
    const message = `The schema cannot be written as JSON Schema: ${reason}. Use JSON's own types, such as a string for a date, and "$ref" for a cycle.`;
    throw new SteerbeamError("UNSUPPORTED_SCHEMA", message, { cause });
  }
}

/** A validator has the last word, so that its defaults and transforms apply. */
export async function parseWith(schema: JsonSchema | StandardSchema, text: string): Promise<unknown> {
  const value: unknown = JSON.parse(text);
  const validate = async () => ((await standardOf(schema)?.validate?.(value)) ?? { value }) as Verdict;
  const verdict = await validate().catch((error): Verdict => ({ issues: [{ message: messageOf(error) }] }));
  const [issue] = verdict.issues ?? [];
  if (!issue) return verdict.value;
  const path = (issue.path ?? []).map((step) => String((step as { key?: unknown }).key ?? step));
  throw new SteerbeamError(
    "VALUE_REJECTED",
    `The schema's own code rejects ${text} at "/${path.join("/")}": ${issue.message}. A rule that JSON Schema cannot ` +
      "state, such as a refinement, is not enforced while writing. State it another way, or check it yourself.",
  );
}

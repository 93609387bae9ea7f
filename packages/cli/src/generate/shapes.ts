// A schema, a pattern or choices, from a flag or from a row's cell.
import type { GenerateOptions, JsonSchema } from "@steerbeam/decoding";
import { SteerbeamError } from "@steerbeam/metrics";
import { asText, listField } from "../io/fields.js";
import { parseLiteral } from "../io/literal.js";
import { refuseRow } from "../io/row-text.js";
import { readWhole } from "../io/whole.js";

export type Shapes = Pick<GenerateOptions, "schema" | "pattern" | "choice">;

const isSchema = (value: unknown): value is JsonSchema =>
  typeof value === "boolean" || (typeof value === "object" && value !== null && !Array.isArray(value));

/** `name` says where the text is from. */
export function parseSchema(text: string, name = "--schema"): JsonSchema {
  let problem = "it is not an object";
  try {
    const value: unknown = JSON.parse(text);
    if (isSchema(value)) return value;
  } catch (error) {
    problem = (error as Error).message;
  }
  throw new SteerbeamError("INVALID_OPTION", `${name} must be a JSON Schema, such as {"type": "object"}: ${problem}.`);
}

/** The flag's JSON, read from its file if it names one. So a run is known by the schema, and no job names a file. */
export async function schemaText(flag: string): Promise<string> {
  const isInline = /^\s*([{[]|(true|false)\s*$)/.test(flag);
  const text = isInline ? flag : await readWhole(flag);
  parseSchema(text, isInline ? undefined : flag);
  return text;
}

/** From a cell that is not blank, in the column `name`. */
export const SHAPE_OF_CELL: { readonly [Name in keyof Shapes]-?: (cell: unknown, name: string) => unknown } = {
  schema(cell, name) {
    const value = typeof cell === "string" ? parseLiteral(cell) : cell;
    return isSchema(value) ? value : refuseRow(`"${name}" must be a JSON Schema, such as {"type": "object"}.`);
  },
  pattern: asText,
  choice: (cell, name) => listField(cell, name).map(asText),
};

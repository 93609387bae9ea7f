// The texts of a row that extraction reads.
import { SteerbeamError } from "@steerbeam/metrics";
import { columnOf, findField, refuseMissing, SOURCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";

export function refuseRow(message: string): never {
  throw new SteerbeamError("INVALID_ROW", message);
}

/** The row's own spelling of a field that it must have. */
export const fieldOf = (row: Row, name: string, advice: string): string =>
  findField(row, name) ?? refuseMissing(row, name, advice);

/** A list is joined as `generate` joins it, unless told otherwise. */
export function textOf(row: Row, field: string, separator = ", "): string {
  const parts = [row[field]].flat();
  if (parts.every((part) => typeof part === "string" || typeof part === "number")) return parts.join(separator);
  return refuseRow(`The field "${field}" must be text, but is ${JSON.stringify(row[field]).slice(0, 60)}.`);
}

export const sourceOf = (row: Row, field: string | undefined): string => textOf(row, columnOf(row, SOURCE, field));

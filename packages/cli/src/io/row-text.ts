// The fields of a row that a command needs as text.
import { SteerbeamError } from "@steerbeam/metrics";
import { columnOf, findField, refuseMissing, SOURCE } from "./columns.js";
import type { Row } from "./entry.js";
import { asText, asTexts } from "./fields.js";

export function refuseRow(message: string): never {
  throw new SteerbeamError("INVALID_ROW", message);
}

export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === "string" && value.trim() === "");

/** The row's own spelling of a field that it must have. */
export const fieldOf = (row: Row, name: string, advice: string): string =>
  findField(row, name) ?? refuseMissing(row, name, advice);

/** A number counts as text, a missing value is empty, and a list is joined. */
export function textOf(row: Row, field: string, separator = ", "): string {
  const parts = asTexts([row[field]].flat());
  if (parts.every((part) => typeof part === "string")) return parts.join(separator);
  return refuseRow(`The field "${field}" must be text, but is ${JSON.stringify(row[field]).slice(0, 60)}.`);
}

/** A field's one text or list of texts. A missing value or an empty list is one empty text, as an empty cell is. */
export function textsOf(value: unknown): unknown[] {
  const texts = Array.isArray(value) ? asTexts(value) : [asText(value)];
  return texts.length > 0 ? texts : [""];
}

export const sourceOf = (row: Row, field: string | undefined): string => textOf(row, columnOf(row, SOURCE, field));

// What `generate` wrote into a table's cells as JSON, read back.
import { SOURCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { asText } from "../io/fields.js";
import { parseLiteral } from "../io/literal.js";
import { isBlank, textsOf } from "../io/row-text.js";
import { OTHER_FIELDS } from "../io/write.js";

/** A cell that is neither JSON nor Python's form of it stays as it is. */
export const jsonIn = (cell: string): unknown => (cell === "" ? undefined : (parseLiteral(cell) ?? cell));

/** Adds the fields for which the header had no column. */
export function withOtherFields(row: Row): Row {
  const cell = row[OTHER_FIELDS];
  const others = typeof cell === "string" && jsonIn(cell);
  return typeof others === "object" && !Array.isArray(others) ? { ...others, ...row } : row;
}

/** Reads numbers and missing values as a table's cells hold them, so that a table scores alike from every format. */
export function withLists(row: Row): Row {
  const { sentences, constraints, reference, references } = row;
  const read: Record<string, unknown> = { ...row };
  for (const name of ["candidate", ...SOURCE.names]) {
    const isListedSource = name !== "candidate" && name !== "text" && Array.isArray(row[name]);
    if (name in row) read[name] = isListedSource ? textsOf(row[name]).join(", ") : asText(row[name]);
  }
  for (const name of ["require", "phrases"]) if (row[name] === null) read[name] = "";
  // Where a row has both fields, a missing value in the first gives way to the second.
  if (row.candidate === null && row.text !== undefined) read.candidate = undefined;
  if (reference !== undefined) read.reference = textsOf(reference);
  if (isBlank(references) && reference !== undefined) read.references = undefined;
  else if (references !== undefined && (isBlank(references) || Array.isArray(references)))
    read.references = textsOf(references);
  if (typeof sentences === "string") read.sentences = jsonIn(sentences);
  if (typeof constraints === "string") read.constraints = jsonIn(constraints);
  return read;
}

import type { Glossary } from "@steerbeam/decoding";
import { listField } from "../io/fields.js";
import { parseLiteral } from "../io/literal.js";
import { isBlank, refuseRow } from "../io/row-text.js";

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** A row's own terms: an object from terms to targets, or a list of `{source, target}`, as it is or as a cell prints it. */
export function termsOfCell(cell: unknown, name: string): Glossary {
  const value = typeof cell === "string" ? parseLiteral(cell) : cell;
  const isPairs = Array.isArray(value) && value.every((each) => isRecord(each) && "source" in each && "target" in each);
  if (!isPairs && (!isRecord(value) || Array.isArray(value))) {
    refuseRow(`"${name}" must be an object from terms to their targets, such as {"invoice": "Rechnung"}.`);
  }
  const pairs: unknown[][] = isPairs ? value.map(({ source, target }) => [source, target]) : Object.entries(value);
  const terms = new Map<string, string[]>();
  // Parquet gives every row the keys of all, and the others' are null.
  for (const [term, target] of pairs.filter(([, target]) => !isBlank(target))) {
    terms.set(String(term), [...(terms.get(String(term)) ?? []), ...(listField(target, name) as string[])]);
  }
  return Object.fromEntries(terms);
}

// How a field's value is read as text or as a list. These rules make a table read alike from every format.
import { SteerbeamError } from "@steerbeam/metrics";
import { listIn } from "./literal.js";

/** How a list of strings or of lists begins. Other text in brackets, such as "[sic] | b", is text. */
const LIST_START = /^\[\s*["'[\]]/;

/** A number, a boolean or a missing value, as pandas writes it into a CSV cell. Anything else stays as it is. */
export function asText(value: unknown): unknown {
  if (typeof value === "boolean") return value ? "True" : "False";
  return typeof value === "number" ? String(value) : value === null ? "" : value;
}

/** Missing members are left out. A list may hold lists of alternatives, but nothing deeper is read. */
export function asTexts(list: readonly unknown[], nested = true): unknown[] {
  const present = list.filter((member) => member !== null);
  return present.map((member) => (nested && Array.isArray(member) ? asTexts(member, false) : asText(member)));
}

export const holdsText = (list: readonly unknown[]) => list.flat().some((member) => typeof member === "string");

/**
 * A row's list: an array, a number, or a string that holds a printed list or "a | b". A missing field or a blank string
 * is an empty list. The caller checks the members.
 */
export function listField(value: unknown, name: string): unknown[] {
  if (Array.isArray(value)) return asTexts(value);
  const given = asText(value ?? null);
  if (typeof given !== "string") {
    throw new SteerbeamError("INVALID_ROW", `"${name}" must be a list, such as ["a", "b"] or "a | b".`);
  }
  const text = given.trim();
  if (text === "") return [];
  const list = listIn(text);
  // Numbers alone stay numbers, so that a flag can tell the phrase "[1]" from a list.
  if (list) return holdsText(list) ? asTexts(list) : list;
  if (!LIST_START.test(text)) return text.split("|").map((entry) => entry.trim());
  throw new SteerbeamError("INVALID_ROW", `"${name}" looks like a list but is not one. Write ["a", "b"] or "a | b".`);
}

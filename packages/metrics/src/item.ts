import { SteerbeamError } from "@steerbeam/core-native";
import { checkLength, checkPasses } from "./limits.js";
import { describe } from "./options.js";

/** A text to score, and the texts that it should resemble. */
export interface TextItem {
  readonly candidate: string;
  /** At least one. */
  readonly references: readonly string[];
}

export function invalidItem(field: string, expected: string, value: unknown): SteerbeamError {
  return new SteerbeamError("INVALID_ITEM", `${field} must be ${expected}, not ${describe(value)}.`);
}

export function checkText(text: unknown, field: string): number {
  if (typeof text !== "string") throw invalidItem(field, "a string", text);
  return checkLength(text.length, field);
}

/** Returns the total length of the item's texts. */
export function checkItem(item: TextItem): number {
  if (typeof item !== "object" || item === null) throw invalidItem("An item", "{ candidate, references }", item);
  const { candidate, references } = item;
  let size = checkText(candidate, "The candidate");
  if (!Array.isArray(references) || references.length === 0) {
    throw invalidItem("references", "a list of one or more strings", references);
  }
  for (let i = 0; i < references.length; i++) size += checkText(references[i], "A reference");
  checkPasses(candidate.length, references.length, "references");
  return size;
}

/** Makes items of parallel lists: `references[i]` is the reference, or the references, of `candidates[i]`. */
export function zipItems(
  candidates: readonly string[],
  references: readonly (string | readonly string[])[],
): TextItem[] {
  if (!Array.isArray(candidates)) throw invalidItem("candidates", "a list", candidates);
  if (!Array.isArray(references)) throw invalidItem("references", "a list", references);
  if (candidates.length !== references.length) {
    throw new SteerbeamError(
      "COUNT_MISMATCH",
      `There are ${candidates.length} candidates and ${references.length} references. Give one entry for each candidate.`,
    );
  }
  return references.map((entry, index) => ({
    candidate: candidates[index],
    references: typeof entry === "string" ? [entry] : entry,
  }));
}

/**
 * Merges items that have the same `source`, as question generation is scored (Du et al. 2017): all their references
 * count, and only the last candidate does.
 */
export function groupBySource<T extends TextItem & { readonly source: string }>(items: Iterable<T>): T[] {
  const groups = new Map<string, { last: T; references: string[] }>();
  for (const item of items) {
    checkItem(item);
    if (typeof item.source !== "string") throw invalidItem("source", "a string", item.source);
    const references = groups.get(item.source)?.references ?? [];
    for (const reference of item.references) references.push(reference);
    groups.set(item.source, { last: item, references });
  }
  return Array.from(groups.values(), ({ last, references }) => ({ ...last, references }));
}

import { SteerbeamError } from "@steerbeam/metrics";

/** How JSON begins a list of strings or of lists. Other text in brackets, such as "[sic] | b", is text. */
const JSON_LIST = /^\[\s*["[\]]/;

/**
 * A row's list: an array, or a string that holds a JSON array or "a | b". A missing field or a blank string is an
 * empty list. The caller checks the entries.
 */
export function listField(value: unknown, name: string): unknown[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value;
  if (typeof value !== "string") {
    throw new SteerbeamError("INVALID_ROW", `"${name}" must be a list, such as ["a", "b"] or "a | b".`);
  }
  const text = value.trim();
  if (text === "") return [];
  if (!text.startsWith("[")) return splitAtBars(text);
  try {
    return JSON.parse(text) as unknown[];
  } catch (cause) {
    // Python's own spelling of a list, with single quotes, would otherwise pass as one long entry.
    if (!JSON_LIST.test(text.replace("'", '"'))) return splitAtBars(text);
    const message = `"${name}" looks like a list but is not valid JSON. Write ["a", "b"] or "a | b".`;
    throw new SteerbeamError("INVALID_ROW", message, { cause });
  }
}

function splitAtBars(text: string): string[] {
  return text.split("|").map((entry) => entry.trim());
}

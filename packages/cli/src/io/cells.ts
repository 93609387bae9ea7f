// Restores what a table's cells lose. Only fields that the command reads are restored: the others pass through as text.
import { SteerbeamError } from "@steerbeam/metrics";
import { REFERENCE, SOURCE } from "./columns.js";
import { badEntry, type Entry, entryOf } from "./entry.js";
import { holdsText } from "./fields.js";
import { listIn } from "./literal.js";

/** In these fields, "[1]" is more likely a citation than a list of numbers. */
const PROSE = new Set([...SOURCE.names, ...REFERENCE.names]);

/** Turns the printed lists in `fields` into arrays. */
export function withLists(entry: Entry, fields: readonly string[], file: string): Entry {
  if ("error" in entry || !entry.inCells) return entry;
  try {
    const lists = fields.flatMap((field) => {
      const cell = entry.row[field];
      const list = typeof cell === "string" && listIn(cell);
      return list && (list.length === 0 || holdsText(list) || !PROSE.has(field)) ? [[field, list]] : [];
    });
    return lists.length > 0 ? entryOf({ ...entry.row, ...Object.fromEntries(lists) }, entry, file) : entry;
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    return { ...badEntry(entry, file, `cannot be read. ${error.message}`), row: entry.row };
  }
}

export const WHOLE_FLOAT = /^(-?\d+)\.0$/;

/** pandas writes 2019 as 2019.0 if its column has a missing value. */
export function holdsWholeFloats(cells: readonly string[]): boolean {
  const filled = cells.filter((cell) => cell !== "");
  return filled.length > 0 && filled.every((cell) => WHOLE_FLOAT.test(cell));
}

// What every format's reader yields, and the limits on it.
import { SteerbeamError } from "@steerbeam/metrics";

export type Row = Readonly<Record<string, unknown>>;

export interface Place {
  /** Where the row starts, from 1. In a format without lines it is the row's number. */
  readonly line: number;
  /** The same for a message: "line 3", "row 3" or "file a.txt". */
  readonly place: string;
}

interface ReadRow {
  readonly row: Row;
  /** Whether its fields are a table's cells, in which a list can only be written as text. */
  readonly inCells?: boolean;
}

/** A row, or why it could not be read. The error's message names the place and the file. */
export type Entry = Place & (ReadRow | { readonly error: SteerbeamError; readonly row?: Row });

export const MAX_ROW_BYTES = 16 * 2 ** 20;
export const MAX_NESTING = 64;
export const MAX_FIELDS = 16_384;
export const OVER_ROW_LIMIT = `is over the limit of ${MAX_ROW_BYTES / 2 ** 20} MB for a row.`;

export const atLine = (line: number): Place => ({ line, place: `line ${line}` });
export const atRow = (line: number): Place => ({ line, place: `row ${line}` });

/** `problem` completes a sentence that begins "Line 3 of a.csv". */
export function badEntry({ line, place }: Place, name: string, problem: string, code = "INVALID_ROW") {
  const message = `${place[0]!.toUpperCase()}${place.slice(1)} of ${name} ${problem}`;
  return { line, place, error: new SteerbeamError(code, message) };
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => isDeeperThan(levels - 1, member));
}

/** Takes a parsed value as a row, if it is one. A bare string is a row's text. */
export function entryOf(value: unknown, at: Place, name: string): Entry {
  if (typeof value === "string") return { ...at, row: { text: value } };
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    const advice = Array.isArray(value) ? ", or name its members with --columns" : "";
    return badEntry(at, name, `is not a JSON object. Write each row as {…}${advice}.`);
  }
  if (Object.keys(value).length > MAX_FIELDS) {
    return badEntry(at, name, `is over the limit of ${MAX_FIELDS} fields.`, "ROW_TOO_LARGE");
  }
  if (isDeeperThan(MAX_NESTING, value)) {
    return badEntry(at, name, `is nested past the limit of ${MAX_NESTING} levels.`, "ROW_TOO_LARGE");
  }
  return { ...at, row: value as Row };
}

// From the lines of a CSV or TSV file to records. Each is parsed alone, so that a stray quote fails only its own record.
import type { SteerbeamError } from "@steerbeam/metrics";
import { parse } from "csv-parse/sync";
import { badEntry, MAX_ROW_BYTES, type Place } from "./entry.js";
import type { Line } from "./lines.js";

export interface Dialect {
  readonly delimiter: string;
  /** Whether a quote at the start of a cell opens it. */
  readonly quotes: boolean;
  /** Whether spaces around a cell are only padding. */
  readonly padded: boolean;
  /** Called for each record that spans several lines. */
  readonly onJoined?: (lines: readonly Line[]) => void;
}

export type Cells = Place & { readonly cells: readonly string[] };
export type TableRecord = Cells | (Place & { readonly error: SteerbeamError });

/** The record's state after a line. With `open`, the line starts inside quotes. `onPadding` reports spaces by quotes. */
function scan(text: string, delimiter: string, open: boolean, onPadding: () => void): "closed" | "open" | "broken" {
  const isPadding = (at: number) => text[at] === " " && delimiter !== " ";
  for (let at = 0, quoted = open; ; at += delimiter.length, quoted = false) {
    if (!quoted) {
      while (isPadding(at)) at++;
      quoted = text[at] === '"';
      if (quoted && isPadding(at - 1)) onPadding();
      if (quoted) at++;
    }
    if (quoted) {
      for (at = text.indexOf('"', at); at !== -1 && text[at + 1] === '"'; ) at = text.indexOf('"', at + 2);
      if (at === -1) return "open";
      if (isPadding(at + 1)) onPadding();
      do at++;
      while (isPadding(at));
      if (at < text.length && !text.startsWith(delimiter, at)) return "broken";
    }
    at = text.indexOf(delimiter, at);
    if (at === -1) return "closed";
  }
}

export class RecordParser {
  /** The lines of a record whose quoted cell is still open. */
  #held: Line[] = [];
  #size = 0;
  #padded = false;
  /** The last line that a stray quote swallowed. A quote opened up to there cannot close, which saves reading on. */
  #swallowed = 0;

  constructor(
    private readonly name: string,
    private readonly dialect: Dialect,
  ) {}

  /** `last` says that no lines follow these. */
  push(lines: readonly Line[], last = false): TableRecord[] {
    const records: TableRecord[] = [];
    const waiting = lines.toReversed();
    while (waiting.length > 0 || (last && this.#held.length > 0)) {
      const line = waiting.pop();
      const state = line ? this.#hold(line) : "broken";
      if (state === "open") continue;
      const held = this.#held;
      this.#held = [];
      this.#size = 0;
      if (state === "closed") records.push(this.#parse(held));
      else {
        // Only the line that opened the quote fails. Those that it swallowed are read again.
        records.push(this.#misquoted(held[0]!));
        this.#swallowed = Math.max(this.#swallowed, held.at(-1)!.line - (line ? 1 : 0));
        for (let index = held.length - 1; index > 0; index--) waiting.push(held[index]!);
      }
    }
    return records;
  }

  #hold(line: Line): ReturnType<typeof scan> {
    const open = this.#held.push(line) > 1;
    if (!open) this.#padded = this.dialect.padded;
    if (!this.dialect.quotes) return "closed";
    this.#size += Buffer.byteLength(line.text) + 1;
    if (open && this.#size > MAX_ROW_BYTES) return "broken";
    const state = scan(line.text, this.dialect.delimiter, open, () => {
      this.#padded = true;
    });
    return state === "open" && line.line <= this.#swallowed ? "broken" : state;
  }

  #parse(lines: readonly Line[]): TableRecord {
    const { line, place } = lines[0]!;
    const bad = lines.find((each) => "error" in each);
    if (bad) return { line, place, error: bad.error };
    const text = lines.map((each) => each.text).join("\n");
    const { delimiter, quotes, onJoined } = this.dialect;
    if (lines.length > 1) onJoined?.(lines);
    if (!quotes || !text.includes('"')) return { line, place, cells: this.#split(text) };
    try {
      const [cells = []] = parse(text, { delimiter, record_delimiter: "\0", relax_quotes: true, trim: this.#padded });
      return { line, place, cells };
    } catch {
      return this.#misquoted(lines[0]!);
    }
  }

  #split(text: string): string[] {
    const cells = text.split(this.dialect.delimiter);
    return this.dialect.padded ? cells.map((cell) => cell.trim()) : cells;
  }

  #misquoted(first: Line): TableRecord {
    if ("error" in first) return first;
    const { line, place, text } = first;
    const { delimiter } = this.dialect;
    // Most programs write TSV with no quoting, so there `"No," he said` is a cell as it stands.
    if (delimiter === "\t" && text.split("\t").every((cell) => cell.split('"').length % 2 === 1)) {
      return { line, place, cells: this.#split(text) };
    }
    const problem = `opens a quote that does not close at the end of its cell, within ${MAX_ROW_BYTES / 2 ** 20} MB.`;
    return badEntry(first, this.name, `${problem} Double each quote inside a cell, or give --no-quotes.`);
  }
}

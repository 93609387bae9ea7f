// The writers of rows: JSON Lines, CSV and plain text.
import { type Command, Option } from "commander";
import { refuseUsage } from "../exit.js";
import type { Row } from "./entry.js";
import { openOutput } from "./output.js";

const FORMATS = ["jsonl", "csv", "text"] as const;

export type OutputFormat = (typeof FORMATS)[number];

export interface WriteFlags {
  readonly output?: string | undefined;
  readonly overwrite?: boolean | undefined;
  readonly json?: boolean | undefined;
  readonly outputFormat?: OutputFormat | undefined;
}

export function addWriteFlags(command: Command): Command {
  return command
    .option("--output <file>", "default: standard output; .jsonl and .csv choose the format")
    .option("--overwrite", "replace the output file if it exists")
    .option("--json", "one JSON object for each input")
    .addOption(new Option("--output-format <name>", "default: from the name, or else text").choices(FORMATS));
}

export function outputFormatOf({ output = "", json, outputFormat }: WriteFlags): OutputFormat {
  if (json && outputFormat && outputFormat !== "jsonl") refuseUsage("Give --json or --output-format, not both.");
  if (outputFormat) return outputFormat;
  if (/\.csv$/i.test(output))
    return json ? refuseUsage(`${output} would hold JSON. Remove --json, or rename it.`) : "csv";
  if (json || /\.(jsonl|ndjson)$/i.test(output)) return "jsonl";
  const other = /\.(json|tsv|parquet|xlsx?|gz)$/i.exec(output)?.[0];
  if (other) refuseUsage(`Rows are not written as ${other}. Use .jsonl, .csv or .txt, or give --output-format.`);
  return "text";
}

/** What a spreadsheet takes for a formula, including full-width signs. A number such as -5 is not one. */
const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;
const NUMBER = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i;

function csvCell(value: unknown): string {
  if (value === undefined || value === null) return "";
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const safe = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  // Semicolons and tabs are quoted too: where they split cells, what follows one could be a formula.
  return /[",;\t\r\n]|^\s|\s$/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** A CSV file's last column, which holds as JSON whatever a row has that the header lacks. */
export const OTHER_FIELDS = "otherFields";
/** A CSV header needs a row that succeeded, so up to this many failed rows are buffered before it. */
const MAX_WAITING = 1000;

/** Turns rows into the lines of a file. A failed row has an `error` in place of a result. */
export class RowEncoder {
  #waiting: Row[] = [];

  /** `columns` are those of a CSV file that already has its header. */
  constructor(
    private readonly format: OutputFormat,
    private readonly options: { readonly toFile: boolean; readonly text: (row: Row) => string },
    public columns?: readonly string[],
  ) {}

  /** The lines that are ready. With none, this row comes out with a later one. */
  encode(row: Row): string[] {
    if (this.format === "jsonl") return [JSON.stringify(row)];
    // A failed row leaves an empty line, so that lines and rows stay aligned.
    if (this.format === "text") return [row.error ? "" : this.options.text(row)];
    this.#waiting.push(row);
    return !this.columns && row.error && this.#waiting.length < MAX_WAITING ? [] : this.flush();
  }

  flush(): string[] {
    const rows = this.#waiting.splice(0);
    const lines: string[] = [];
    if (!this.columns && rows.length > 0) {
      this.columns = [...new Set([...Object.keys(rows.at(-1)!), "error"])].filter((name) => name !== OTHER_FIELDS);
      // Without a byte-order mark, Excel reads a file as Windows-1252.
      lines.push((this.options.toFile ? "\ufeff" : "") + [...this.columns, OTHER_FIELDS].map(csvCell).join());
    }
    for (const row of rows) {
      const rest = new Map(Object.entries(row).filter(([, value]) => value !== undefined));
      const cells = this.columns!.map((name) => [rest.get(name), rest.delete(name)][0]);
      lines.push([...cells, rest.size > 0 ? Object.fromEntries(rest) : ""].map(csvCell).join());
    }
    return lines;
  }
}

export const onOneLine = (text: string) => text.replace(/\s+/g, (space) => (/[\r\n]/.test(space) ? " " : space));

/** `inputs` are the files that the command reads. `text` gives a row as plain text, in which line breaks become spaces. */
export async function openWriter(flags: WriteFlags, { inputs, text }: { inputs: string[]; text(row: Row): string }) {
  const toFile = (flags.output ?? "-") !== "-";
  const encoder = new RowEncoder(outputFormatOf(flags), { toFile, text: (row) => onOneLine(text(row)) });
  const output = await openOutput(flags.output ?? "-", { inputs, overwrite: flags.overwrite });
  const put = async (lines: readonly string[]) => (lines.length > 0 ? output.write(lines.join("\n")) : undefined);
  return {
    write: (row: Row) => put(encoder.encode(row)),
    close: () => put(encoder.flush()).finally(() => output.close()),
  };
}

// The flags that override what the reader would otherwise detect.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { TableOptions } from "./table.js";

const FORMATS = ["jsonl", "json", "csv", "tsv", "parquet", "xlsx", "lines"] as const;

export interface ReadFlags extends TableOptions {
  readonly inputFormat?: (typeof FORMATS)[number] | undefined;
  readonly encoding?: string | undefined;
}

/** For the help of a command's own --input. */
export const INPUT_HELP =
  "JSONL, JSON, CSV, TSV, Parquet, XLSX, plain lines or a folder of texts; - for standard input";

function parseEncoding(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new InvalidArgumentError("Use a name such as utf-8, utf-16le, windows-1252 or shift_jis.");
  }
}

function parseDelimiter(value: string): string {
  if (value === "tab" || value === "\\t") return "\t";
  if (value.length !== 1 || /["\r\n]/.test(value))
    throw new InvalidArgumentError('It must be one character, or "tab".');
  return value;
}

function parseLine(value: string): number {
  if (!/^[1-9]\d{0,3}$/.test(value)) throw new InvalidArgumentError("It must be a line number from 1 to 9999.");
  return Number(value);
}

export function addReadFlags(command: Command): Command {
  return command
    .addOption(new Option("--input-format <name>", "default: from the name, or else the content").choices(FORMATS))
    .option("--encoding <name>", "default: UTF-8, UTF-16 or Windows-1252, as found", parseEncoding)
    .option("--delimiter <character>", 'between cells; default: comma, semicolon or "tab", as found', parseDelimiter)
    .option("--header-line <n>", "the line that names the columns; default: as found", parseLine)
    .option("--columns <names>", 'names for a table with no header, as in "id,source"', (names) =>
      names.split(",").map((name) => name.trim()),
    )
    .addOption(new Option("--no-quotes", "in a table, read quotes as ordinary characters"));
}

/** The first flag given that applies only to CSV and TSV. */
export function tableFlagOf({ delimiter, headerLine, columns, quotes }: ReadFlags): string | undefined {
  if (delimiter !== undefined) return "--delimiter";
  if (headerLine !== undefined) return "--header-line";
  if (columns !== undefined) return "--columns";
  return quotes === false ? "--no-quotes" : undefined;
}

/** The first of these flags that was given, so that a command without --input can refuse it. */
export function readFlagOf(flags: ReadFlags): string | undefined {
  return flags.inputFormat ? "--input-format" : flags.encoding ? "--encoding" : tableFlagOf(flags);
}

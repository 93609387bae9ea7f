// The one reader of rows, for every command and format.
import { stat } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { warn as warnOnStderr } from "../messages.js";
import { inputName, openBytes, peek } from "./bytes.js";
import { foldName, respeller, USUAL_NAMES } from "./columns.js";
import { atLine, type Entry } from "./entry.js";
import { folderRows } from "./folder.js";
import { jsonLines, jsonValues } from "./json.js";
import { type Line, lineBlocks, TextInput, type TextOptions } from "./lines.js";
import { type ReadFlags, tableFlagOf } from "./read-flags.js";

export interface ReadOptions extends Pick<TextOptions, "warn"> {
  /** Fields that the command reads, beside the usual ones. They mark the header, and rows get them in this spelling. */
  readonly names?: readonly (string | undefined)[];
  /** For rows whose keys are data: none is respelled. */
  readonly asWritten?: boolean;
}

/** Which kind of JSON a text begins as, if any. A file's name often says one and holds the other. */
function jsonKindOf(head: Buffer): "json" | "jsonl" | undefined {
  const start = head.toString().trimStart();
  if (/^\[\s*([{"]|\]\s*$|$)|^\{\s*\n/.test(start)) return "json";
  return /^\{\s*["'}]/.test(start) ? "jsonl" : undefined;
}

function refuseFlag(flag: string | false | undefined, name: string, what: string): void {
  if (!flag) return;
  throw new SteerbeamError("CONFLICTING_OPTIONS", `${flag} does not apply to ${name}, which is ${what}. Remove it.`);
}

async function* plainRows(blocks: AsyncIterable<Line[]>): AsyncGenerator<Entry[]> {
  for await (const block of blocks) {
    yield block.map((each) => ("error" in each ? each : { ...atLine(each.line), row: { text: each.text } }));
  }
}

async function openBlocks(path: string, flags: ReadFlags, names: readonly string[], warn: (message: string) => void) {
  const name = inputName(path);
  const { encoding, inputFormat } = flags;
  const tableFlag = tableFlagOf(flags);
  const stats = path === "-" ? undefined : await stat(path).catch(() => undefined);
  if (stats?.isDirectory()) {
    refuseFlag(tableFlag ?? (inputFormat && "--input-format"), name, "a folder of texts");
    return folderRows(path, { encoding, warn });
  }
  const bytes = await openBytes(path);
  const extension = /\.(jsonl?|ndjson|[ct]sv|tab|parquet)(\.gz)?$/.exec(path.toLowerCase())?.[1];
  const named = extension?.replace("ndjson", "jsonl").replace("tab", "tsv");
  const isParquet = bytes.head.toString("hex", 0, 5) === "5041523115";
  if ((inputFormat ?? (isParquet ? "parquet" : named)) === "parquet") {
    refuseFlag(tableFlag ?? (encoding && "--encoding"), name, "Parquet");
    const { parquetRows } = await import("./parquet.js");
    if (!stats?.isFile() || bytes.packed) return parquetRows(bytes.chunks, name);
    for await (const _ of bytes.chunks) break;
    return parquetRows(path, name);
  }
  const input = await TextInput.open(name, bytes, { encoding, warn });
  const kind = jsonKindOf(input.bytes.head);
  // Objects on lines of their own are read line by line, so that a broken one cannot swallow the next.
  const severalLines = /^\s*\{.*\}\s*\n\s*\{/.test(input.bytes.head.toString());
  const found =
    named === "json" ? (severalLines ? "jsonl" : "json") : named === "jsonl" ? (kind ?? named) : (named ?? kind);
  const format = inputFormat ?? found;
  if (format === "json" || format === "jsonl" || format === "lines") {
    refuseFlag(tableFlag, name, format === "lines" ? "plain lines" : "JSON");
    return format === "lines" ? plainRows(lineBlocks(input)) : format === "json" ? jsonValues(input) : jsonLines(input);
  }
  const { isTable, tableRows } = await import("./table.js");
  const delimiters = format === "tsv" ? ["\t", ",", ";"] : [",", ";", "\t"];
  const table = { ...flags, name, delimiters, warn, known: new Set(names.map(foldName)) };
  const { seen, all } = await peek(lineBlocks(input), () => true);
  if (format || tableFlag) return tableRows(all, table);
  return isTable(seen.flat().slice(0, 200), table) ? tableRows(all, { ...table, guessed: true }) : plainRows(all);
}

/**
 * Streams the rows of a file, a folder of texts, or standard input for "-". A row that cannot be read is an entry with
 * an error; a file that cannot be read throws. Plain lines and a folder's files come as `{ text }`, and every cell of
 * a table is a string. `flags` is `{}` for a file that the flags of `addReadFlags` do not describe.
 */
export async function* readRows(path: string, flags: ReadFlags = {}, options: ReadOptions = {}): AsyncGenerator<Entry> {
  const names = [...USUAL_NAMES, ...(options.names ?? []).filter((name) => name !== undefined)];
  const respell = respeller(options.asWritten ? [] : names);
  for await (const block of await openBlocks(path, flags, names, options.warn ?? warnOnStderr)) {
    for (const entry of block) yield "row" in entry ? { ...entry, row: respell(entry.row) } : entry;
  }
}

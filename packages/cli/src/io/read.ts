// The one reader of rows, for every command and format.
import { stat } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { warn as warnOnStderr } from "../messages.js";
import { inputName, openBytes, peek, refuseNonText } from "./bytes.js";
import { withLists } from "./cells.js";
import { foldName, respeller, USUAL_NAMES } from "./columns.js";
import { atLine, type Entry } from "./entry.js";
import { folderRows } from "./folder.js";
import { jsonLines, jsonValues } from "./json.js";
import { type Line, lineBlocks, TextInput, type TextOptions } from "./lines.js";
import { type ReadFlags, tableFlagOf } from "./read-flags.js";
import type { Table } from "./table.js";

export interface ReadOptions extends Pick<TextOptions, "warn"> {
  /** Fields that the command reads, beside the usual ones. They mark the header, and rows get them in this spelling. */
  readonly names?: readonly (string | undefined)[];
  /** Fields that hold one text, even in a cell that looks like a list. */
  readonly verbatim?: readonly (string | undefined)[];
  /** For rows whose keys are data: none is respelled. */
  readonly asWritten?: boolean;
  /** A table whose header lacks one of these has none, and its columns are `column1`, `column2` and so on. */
  readonly header?: readonly string[];
}

/** Binary formats are known by their first bytes, whatever the file's name. */
const MAGIC = [
  ["5041523115", "parquet"],
  ["504b0304", "xlsx"],
] as const;

/** Which kind of JSON a text begins as, if any. A file's name often says one and holds the other. */
function jsonKindOf(start: string): "json" | "jsonl" | undefined {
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

async function binaryBlocks(
  format: string,
  source: string | AsyncIterable<Buffer>,
  table: ReadFlags & Omit<Table, "delimiters">,
) {
  const { name, known, warn, encoding, delimiter, quotes } = table;
  const { parquetRows, workbookLines } = await import("./binary/index.js");
  if (format === "parquet") {
    refuseFlag(tableFlagOf(table) ?? (encoding && "--encoding"), name, "Parquet");
    return parquetRows(source, { name, known }, warn);
  }
  refuseFlag(tableFlagOf({ delimiter, quotes }) ?? (encoding && "--encoding"), name, "a workbook");
  const { tableRows } = await import("./table.js");
  return tableRows(workbookLines(source, { name, known }, warn), { ...table, delimiters: [","] });
}

async function openBlocks(path: string, flags: ReadFlags, names: readonly string[], options: ReadOptions) {
  const { warn = warnOnStderr, header } = options;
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
  const known = new Set(names.map(foldName));
  const binary = inputFormat ?? MAGIC.find(([start]) => bytes.head.toString("hex", 0, 5).startsWith(start))?.[1];
  if (binary === "parquet" || binary === "xlsx") {
    const isFile = stats?.isFile() && !bytes.packed;
    // The child process reads a plain file itself, so this stream is closed.
    if (isFile) for await (const _ of bytes.chunks) break;
    return binaryBlocks(binary, isFile ? path : bytes.chunks, { ...flags, name, known, warn, header });
  }
  if (named === "parquet" && !inputFormat) {
    refuseNonText(name, bytes);
    return binaryBlocks(named, bytes.chunks, { ...flags, name, known, warn });
  }
  const input = await TextInput.open(name, bytes, { encoding, warn });
  const head = input.bytes.head.toString();
  const kind = jsonKindOf(head.trimStart());
  // Objects on lines of their own are read line by line, so that a broken one cannot swallow the next.
  const severalLines = /^\s*\{.*\}\s*\n\s*\{/.test(head);
  const found =
    named === "json" ? (severalLines ? "jsonl" : "json") : named === "jsonl" ? (kind ?? named) : (named ?? kind);
  const format = inputFormat ?? found;
  if (format === "json" || format === "jsonl" || format === "lines") {
    // JSON takes --columns, for rows that are lists.
    const idle = format !== "lines" && /^\s*\[/.test(head) ? tableFlagOf({ ...flags, columns: undefined }) : tableFlag;
    refuseFlag(idle, name, format === "lines" ? "plain lines" : "JSON");
    if (format === "lines") return plainRows(lineBlocks(input));
    return (format === "json" ? jsonValues : jsonLines)(input, { known, columns: flags.columns });
  }
  const { isTable, tableRows } = await import("./table.js");
  const delimiters = format === "tsv" ? ["\t", ",", ";"] : [",", ";", "\t"];
  const table = { ...flags, name, delimiters, warn, known, header };
  const { seen, all } = await peek(lineBlocks(input), () => true);
  if (format || tableFlag) return tableRows(all, table);
  return isTable(seen.flat().slice(0, 200), table) ? tableRows(all, { ...table, guessed: true }) : plainRows(all);
}

/**
 * Streams the rows of a file, a folder of texts, or standard input for "-". A row that cannot be read is an entry with
 * an error; a file that cannot be read throws. Plain lines and a folder's files come as `{ text }`, and a table's cell is a
 * string, or an array if the command reads it and it holds a list. `flags` is `{}` for a file that the flags of `addReadFlags` do not describe.
 */
export async function* readRows(path: string, flags: ReadFlags = {}, options: ReadOptions = {}): AsyncGenerator<Entry> {
  const names = [...USUAL_NAMES, ...(options.names ?? []).filter((name) => name !== undefined)];
  const respell = respeller(options.asWritten ? [] : names);
  const verbatim = ["id", "candidate", ...(options.verbatim ?? [])].map((name) => foldName(name ?? ""));
  const lists = [...new Set(names)].filter((name) => !verbatim.includes(foldName(name)));
  for await (const block of await openBlocks(path, flags, names, options)) {
    for (const entry of block) {
      yield "error" in entry ? entry : withLists({ ...entry, row: respell(entry.row) }, lists, inputName(path));
    }
  }
}

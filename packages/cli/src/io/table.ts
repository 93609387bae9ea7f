// CSV and TSV: finds the delimiter and the header, then names each record's cells.
import { SteerbeamError } from "@steerbeam/metrics";
import { peek } from "./bytes.js";
import { holdsWholeFloats, WHOLE_FLOAT } from "./cells.js";
import { foldName } from "./columns.js";
import { badEntry, type Entry, MAX_FIELDS } from "./entry.js";
import type { Line } from "./lines.js";
import { type Cells, RecordParser, type TableRecord } from "./records.js";

export interface TableOptions {
  readonly delimiter?: string | undefined;
  readonly quotes?: boolean | undefined;
  readonly headerLine?: number | undefined;
  /** The columns' names, for a file that has no header. */
  readonly columns?: readonly string[] | undefined;
}

export interface Table extends TableOptions {
  readonly name: string;
  /** Names that mark a header, folded. */
  readonly known: ReadonlySet<string>;
  /** The likeliest first. */
  readonly delimiters: readonly string[];
  readonly warn: (message: string) => void;
  /** Whether only its content says that this is a table. */
  readonly guessed?: boolean;
  /** A header that lacks one of these names is a row like any other. */
  readonly header?: readonly string[] | undefined;
}

/** One way to read the top of a file. */
interface Layout {
  readonly delimiter: string;
  readonly header: Cells | undefined;
  /** Whether the header has a known name. */
  readonly named: boolean;
  readonly width: number;
  /** The share of the records under the header that are as wide as it. With none, a title counts against it. */
  readonly fit: number;
  /** What stands above the header. */
  readonly title: readonly Cells[];
}

const MOST_UNNAMED = 200;
/** The header is looked for among this many records. */
const TOP = 20;
/** A longer line is no header, and parsing it for each delimiter would take seconds. */
const LONGEST_TELLING = 500_000;
/** Excel's way to name the delimiter, on a first line of its own. */
const DELIMITER_LINE = /^"?sep=(.)"?$/i;

const filled = ({ cells }: Cells) => cells.filter((cell) => /\S/.test(cell)).length;

function commonestWidth(records: readonly Cells[]): number {
  const widths = records.map(({ cells }) => cells.length);
  const count = (width: number) => widths.filter((each) => each === width).length;
  return widths.toSorted((a, b) => count(b) - count(a) || b - a)[0] ?? 0;
}

function layoutOf(lines: readonly Line[], delimiter: string, table: Table): Layout {
  const records = new RecordParser(table.name, { delimiter, quotes: table.quotes !== false, padded: false })
    .push(lines, true)
    .filter((record): record is Cells => "cells" in record && filled(record) > 0)
    .slice(0, TOP);
  const known = ({ cells }: Cells) => cells.filter((cell) => table.known.has(foldName(cell))).length;
  const usual = commonestWidth(records);
  // A title has one cell filled, and may itself be a known name, such as "Summary".
  const wide = records.filter((record) => filled(record) > 1);
  const likely = usual > 1 && wide.length > 0 ? wide : records;
  let header = likely.find((record) => known(record) > 0);
  // But so has the header of a single column, alone or beside one with no name, such as pandas' index.
  const [first] = records;
  if (!header && first && known(first) > 0 && first.cells.length <= 2) header = first;
  header ??= likely.find(({ cells }) => cells.length >= usual);
  if (table.headerLine !== undefined || table.columns) header = table.columns ? undefined : records[0];
  const at = header ? records.indexOf(header) : -1;
  const width = (table.columns ?? header?.cells)?.length ?? 0;
  const body = records.slice(at + 1);
  const fitting = body.filter(({ cells }) => cells.length === width);
  const fit = body.length === 0 ? Number(at <= 0) : fitting.length / body.length;
  const title = records.slice(0, Math.max(at, 0));
  return { delimiter, header, named: header !== undefined && known(header) > 0, width, fit, title };
}

const declaredIn = ([first]: readonly Line[]) => DELIMITER_LINE.exec(first?.text ?? "")?.[1];

function bestLayout(lines: readonly Line[], table: Table): Layout {
  const declared = declaredIn(lines);
  const given = table.delimiter ?? declared;
  const top = lines.slice(declared ? 1 : 0).filter(({ line }) => line >= (table.headerLine ?? 1));
  const layouts = (given === undefined ? table.delimiters : [given]).map((each) => layoutOf(top, each, table));
  const merit = ({ named, width, fit }: Layout) => (named ? 4 : 0) + (width > 1 ? 1 + fit : 0);
  const [best, next] = layouts.toSorted((a, b) => merit(b) - merit(a)) as [Layout, Layout?];
  // Text seldom holds tabs, and --columns gives a width even to a file that no delimiter splits.
  const settled = best.named || best.delimiter === "\t" || (table.columns && best.fit === 0);
  if (next && merit(next) === merit(best) && best.width > 1 && !settled) {
    const both = [best, next].map(({ delimiter }) => JSON.stringify(delimiter)).join(" and at ");
    const message = `${table.name} splits as well at ${both}. Choose with --delimiter.`;
    throw new SteerbeamError("AMBIGUOUS_INPUT", message);
  }
  return best;
}

function showsHeader({ header, named, fit, title, delimiter }: Layout): boolean {
  const { cells = [] } = header ?? {};
  if (named) return fit >= 0.5 && cells.every((cell) => cell.length <= 40 && !/[.!?]$/.test(cell));
  return title.length === 0 && fit === 1 && /^[a-z_]\w*([,;\t][a-z_]\w*)+$/i.test(cells.join(delimiter));
}

/** Whether lines of an unknown format are a table: they have a header with a known name, or of bare words. */
export function isTable(lines: readonly Line[], table: Table): boolean {
  const telling = lines.filter(({ text = "" }) => text.length <= LONGEST_TELLING);
  const layouts = table.delimiters.map((delimiter) => layoutOf(telling, delimiter, table));
  const split = layouts.filter(({ width }) => width > 1);
  if (split.some(showsHeader)) return true;
  if (layouts.some(({ named, width, header }) => named && width === 1 && header?.line === 1)) {
    const problem = "starts with what may be a column's name. Give --input-format csv if it is one, or else lines.";
    throw new SteerbeamError("AMBIGUOUS_INPUT", `${table.name} ${problem}`);
  }
  if (lines.length > 2 && split.some(({ fit, title }) => fit === 1 && title.length === 0)) {
    table.warn(`${table.name} is read as plain lines, but splits evenly like a table. --input-format settles it.`);
  }
  return false;
}

/** The names of the columns. One that has none is named by its number, and left out of rows where it is blank. */
function namesOf({ header, title }: Layout, table: Table): readonly string[] {
  const { name, columns, headerLine } = table;
  const orLines = table.guessed ? " If it is no table, give --input-format lines." : "";
  const refuse = (problem: string): never => {
    throw new SteerbeamError("AMBIGUOUS_INPUT", `${name} ${problem}${orLines}`);
  };
  const names = columns ?? header?.cells.map((cell) => cell.trim());
  if (!names) return refuse(`has no header${headerLine ? ` on line ${headerLine}` : ""}. Check --header-line.`);
  if (names.length > MAX_FIELDS) refuse(`is over the limit of ${MAX_FIELDS} columns.`);
  const rival = header && title.find((record) => filled(record) > 1 && filled(record) >= filled(header));
  if (rival && !names.every((each) => each === "" || table.known.has(foldName(each)))) {
    refuse(`could have its header on ${rival.place} or on ${header.place}. Choose with --header-line.`);
  }
  const seen = new Set<string>();
  const twice = names.find((each) => each !== "" && seen.size === seen.add(each).size);
  if (twice) refuse(`has two columns named ${JSON.stringify(twice)}. Rename one, or name them all with --columns.`);
  if (header && title.length > 0) {
    table.warn(
      `${name} has its header on ${header.place}, so what is above it is left out. --header-line sets another.${orLines}`,
    );
  }
  return names;
}

function entryFor(record: Cells, names: readonly string[], name: string): Entry {
  const { line, place, cells } = record;
  const needed = names.findLastIndex((each) => each !== "") + 1;
  if (cells.length < needed || cells.slice(names.length).some((cell) => /\S/.test(cell))) {
    const problem = `has ${cells.length} ${cells.length === 1 ? "cell" : "cells"}, but the header has ${names.length}.`;
    return badEntry(record, name, `${problem} Put quotes around a cell that holds a delimiter or a line break.`);
  }
  const fields = names.flatMap((each, index) =>
    each || cells[index] ? [[each || `column${index + 1}`, cells[index]]] : [],
  );
  return { line, place, row: Object.fromEntries(fields), inCells: true };
}

/** Most programs write TSV with no quoting, and there two stray quotes would join all the rows between them. */
function watchJoins(width: number, { name, warn }: Table): (lines: readonly Line[]) => void {
  let reported = false;
  return (lines) => {
    if (reported || !lines.every((each) => each.text.split("\t").length === width)) return;
    reported = true;
    const which = `lines ${lines[0]!.line} to ${lines.at(-1)!.line} of ${name}`;
    warn(`Quotes join ${which} into one row, but each has a whole row's tabs. If they are rows, give --no-quotes.`);
  };
}

/**
 * Says whether a record is empty. Spreadsheets pad their ends with such records, but one among the rows may be a row whose
 * values are all missing, so it gets a warning. A blank line gets none.
 */
function watchEmptyRows({ name, warn }: Table): (record: Cells) => boolean {
  let first: string | undefined;
  let reported = false;
  return (record) => {
    const isEmpty = filled(record) === 0;
    if (isEmpty && record.cells.length > 1) first ??= record.place;
    if (!isEmpty && first && !reported)
      warn(`Rows of ${name} with no value at all are left out. The first is ${first}.`);
    reported ||= !isEmpty && first !== undefined;
    return isEmpty;
  };
}

/** The columns that the command reads in which 2019.0 stands for 2019, judged by the top of the file. */
function integerColumns(records: readonly TableRecord[], names: readonly string[], table: Table): number[] {
  const body = records.filter((record): record is Cells => "cells" in record && filled(record) > 0);
  return names.flatMap((name, column) => {
    const cells = body.map(({ cells }) => cells[column] ?? "");
    if (!table.known.has(foldName(name)) || !holdsWholeFloats(cells)) return [];
    const hasGaps = cells.includes("");
    const example = cells.find((cell) => cell !== "")!;
    const reading = hasGaps ? `${example} is read as ${Number(example)}` : `${example} keeps its ".0"`;
    const cause = "which is how pandas writes integers beside a missing value";
    table.warn(
      `"${name}" in ${table.name} has only numbers that end in .0, ${cause}. ${reading}. JSON Lines settles it.`,
    );
    return hasGaps ? column : [];
  });
}

/** The same table with numbered columns, unless it has the header that it should. */
function numberedIfHeadless(top: readonly Line[], table: Table): Table {
  if (!table.header) return table;
  const { header, delimiter } = bestLayout(top, table);
  const names = header?.cells.map(foldName) ?? [];
  if (table.header.every((name) => names.includes(foldName(name)))) return table;
  return {
    ...table,
    delimiter,
    columns: Array.from({ length: MOST_UNNAMED }, (_, at) => (at === 0 ? "column1" : "")),
  };
}

export async function* tableRows(blocks: AsyncIterable<Line[]>, given: Table): AsyncGenerator<Entry[]> {
  const { name, headerLine = 1 } = given;
  const { seen, all } = await peek(blocks, (some) => {
    const lines = some.flat();
    if (lines.length >= headerLine + 5 * TOP) return true;
    const { named, width } = bestLayout(lines, { ...given, delimiter: given.delimiter ?? given.delimiters[0] });
    return named && width > 1;
  });
  const top = seen.flat().slice(0, headerLine + 50 * TOP);
  if (top.every((line) => !("error" in line) && line.text.trim() === "") && top.length < headerLine + 5 * TOP) return;
  const table = numberedIfHeadless(top, given);
  const { columns } = table;
  const layout = bestLayout(top, table);
  const start = layout.header?.line ?? Math.max(headerLine, declaredIn(top) ? 2 : 1);
  const bad = top.find((line) => "error" in line && line.line >= headerLine && (!layout.header || line.line < start));
  // The bad line may be the real header.
  if (bad && "error" in bad && !columns && !layout.named) throw bad.error;
  const names = namesOf(layout, table);
  const padded = layout.header?.cells.some((cell) => cell !== cell.trim()) ?? false;
  const { delimiter } = layout;
  const onJoined = delimiter === "\t" && names.length > 1 ? watchJoins(names.length, table) : undefined;
  const dialect = { delimiter, quotes: table.quotes !== false, padded };
  const parser = new RecordParser(name, { ...dialect, onJoined });
  // With --columns, --header-line names a header that is to be replaced.
  const skipped = columns && table.headerLine === undefined ? 0 : start;
  const sample = new RecordParser(name, dialect).push(top.filter(({ line }) => line >= start && line !== skipped));
  const integers = integerColumns(sample, names, table);
  const noteEmpty = watchEmptyRows(table);
  const entries = (records: readonly TableRecord[]) =>
    records.flatMap((record) => {
      if (record.line === skipped) return [];
      if ("error" in record) return record;
      if (noteEmpty(record)) return [];
      const cells = record.cells.map((cell, at) => (integers.includes(at) ? cell.replace(WHOLE_FLOAT, "$1") : cell));
      return entryFor({ ...record, cells }, names, name);
    });
  for await (const block of all) yield entries(parser.push(block.filter(({ line }) => line >= start)));
  yield entries(parser.push([], true));
}

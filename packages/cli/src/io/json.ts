// JSON Lines, and JSON files. Each row is parsed alone, so that it also fails alone.
import { SteerbeamError } from "@steerbeam/metrics";
import { peek } from "./bytes.js";
import { atLine, atRow, badEntry, type Entry, entryOf } from "./entry.js";
import { named, rowsWithin } from "./json-table.js";
import { type Line, lineBlocks, type TextInput } from "./lines.js";

export interface JsonOptions {
  /** The folded names of the fields that the command reads. */
  readonly known: ReadonlySet<string>;
  /** Names for the members of rows that are lists. */
  readonly columns?: readonly string[] | undefined;
}

/** Python's NaN is a missing value. Infinity and integers that a double would round, such as 64-bit ids, become strings. */
function parse(json: string): unknown {
  if (!/\d{16}|NaN|Infinity/.test(json)) return JSON.parse(json.trim());
  let inString = false;
  const exact = json.replace(/\\.|"|NaN|-?Infinity|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    if (inString) return token;
    if (token === "NaN") return "null";
    return /^-?(\d+|Infinity)$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  });
  return JSON.parse(exact.trim());
}

function parseRows(block: readonly Line[], name: string, { columns }: JsonOptions, advice: string): Entry[] {
  return block.flatMap(({ text, ...at }) => {
    if ("error" in at) return at;
    if (!/\S/.test(text)) return [];
    let value: unknown;
    try {
      value = parse(text);
    } catch (cause) {
      return badEntry(at, name, `is not valid JSON (${(cause as Error).message}). ${advice}`);
    }
    if (!columns) return entryOf(value, at, name);
    const row = named(value, columns);
    return row
      ? entryOf(row, at, name)
      : badEntry(at, name, `is not a list of ${columns.length} values. Check --columns.`);
  });
}

export async function* jsonLines(input: TextInput, options: JsonOptions): AsyncGenerator<Entry[]> {
  const advice = "Write one {…} object on each line.";
  for await (const block of lineBlocks(input)) yield parseRows(block, input.name, options, advice);
}

const [QUOTE, BACKSLASH, COMMA, LINE_FEED, OPEN_LIST, CLOSE_LIST, OPEN, CLOSE] = Buffer.from('"\\,\n[]{}');

const isValue = (piece: Line) => "error" in piece || /\S/.test(piece.text);

/**
 * The text of each member of a JSON array, or of each of a series of values. It only counts brackets, because a
 * streaming parser cannot go on after a malformed row.
 */
async function* valueBlocks(input: TextInput): AsyncGenerator<Line[]> {
  let [line, firstLine, depth] = [1, 1, 0];
  let [inList, inString, escaped] = [false, false, false];
  for await (const chunk of input.bytes.chunks) {
    const block: Line[] = [];
    let start = 0;
    const cut = (end: number, next: number) => {
      if (end > start || input.size > 0) block.push(input.take(atLine(firstLine), chunk.subarray(start, end)));
      [start, firstLine] = [next, line];
    };
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index];
      if (byte === LINE_FEED) line++;
      if (inString) {
        // No string holds a line break, so a lost quote fails only its own row.
        if (byte === LINE_FEED || (byte === QUOTE && !escaped)) inString = false;
        escaped = byte === BACKSLASH && !escaped;
      } else if (byte === QUOTE) inString = true;
      else if (depth === 0 && (byte === COMMA || byte === LINE_FEED || byte === (inList ? CLOSE_LIST : OPEN_LIST))) {
        if (byte === CLOSE_LIST || byte === OPEN_LIST) inList = !inList;
        cut(index, index + 1);
      } else if (byte === OPEN || byte === OPEN_LIST) depth++;
      else if (depth > 0 && (byte === CLOSE || byte === CLOSE_LIST) && --depth === 0) cut(index + 1, index + 1);
    }
    input.add(chunk.subarray(start));
    yield block.filter(isValue);
  }
  if (inList || depth > 0) {
    const where = depth > 0 ? `inside the row that starts on line ${firstLine}` : "before its closing bracket";
    const message = `${input.name} ends ${where}. It is cut short, or a bracket or a quote is missing.`;
    throw new SteerbeamError("INVALID_INPUT", message);
  }
  yield [input.take(atLine(firstLine))].filter(isValue);
}

/** The rows of a file's only value, if that is an object which holds a table. */
function tableIn(only: Line, { known }: JsonOptions): unknown[] | undefined {
  if ("error" in only && only.error.code === "ROW_TOO_LARGE") {
    const advice = "If that one object holds the rows, save them as JSON Lines or as a bare array.";
    throw new SteerbeamError("INVALID_INPUT", `${only.error.message} ${advice}`);
  }
  try {
    return "error" in only ? undefined : rowsWithin(parse(only.text), only.text, known);
  } catch (error) {
    // It is reported as a row that is not JSON.
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** An array of rows, one object that holds them, or objects one after another. */
export async function* jsonValues(input: TextInput, options: JsonOptions): AsyncGenerator<Entry[]> {
  const isArray = /^\ufeff?\s*\[/.test(input.bytes.head.toString());
  const { seen, all } = await peek(valueBlocks(input), (blocks) => isArray || blocks.flat().length > 1);
  const [first, second] = isArray ? [] : seen.flat();
  const rows = first && !second ? tableIn(first, options) : undefined;
  if (rows) yield rows.map((row, index) => entryOf(row, atRow(index + 1), input.name));
  else for await (const block of all) yield parseRows(block, input.name, options, "Correct it.");
}

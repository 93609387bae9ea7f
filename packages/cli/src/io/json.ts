// JSON Lines, and JSON files. Each row is parsed alone, so that it also fails alone.
import { SteerbeamError } from "@steerbeam/metrics";
import { peek } from "./bytes.js";
import { findField, SOURCE } from "./columns.js";
import { atLine, atRow, badEntry, type Entry, entryOf, type Row } from "./entry.js";
import { type Line, lineBlocks, type TextInput } from "./lines.js";

/** Quotes whole numbers that a double would round, such as 64-bit ids, so that their digits survive. */
function keepLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  });
}

function parseRows(block: readonly Line[], name: string, advice: string): Entry[] {
  return block.flatMap(({ text, ...at }) => {
    if ("error" in at) return at;
    try {
      return /\S/.test(text) ? entryOf(JSON.parse(keepLongIntegers(text.trim())), at, name) : [];
    } catch (cause) {
      return badEntry(at, name, `is not valid JSON (${(cause as Error).message}). ${advice}`);
    }
  });
}

export async function* jsonLines(input: TextInput): AsyncGenerator<Entry[]> {
  for await (const block of lineBlocks(input)) yield parseRows(block, input.name, "Write one {…} object on each line.");
}

const [QUOTE, BACKSLASH, COMMA, LINE_FEED, OPEN_LIST, CLOSE_LIST, OPEN, CLOSE] = Buffer.from('"\\,\n[]{}');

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
    yield block.filter((value) => "error" in value || /\S/.test(value.text));
  }
  if (inList || depth > 0) {
    const where = depth > 0 ? `inside the row that starts on line ${firstLine}` : "before its closing bracket";
    const message = `${input.name} ends ${where}. It is cut short, or a bracket or a quote is missing.`;
    throw new SteerbeamError("INVALID_INPUT", message);
  }
  yield [input.take(atLine(firstLine))];
}

const isObject = (value: unknown): value is Row => typeof value === "object" && value !== null;

/** Names of a list that holds a file's rows, even if a "source" beside it says where they are from. */
const ROW_LISTS = /^(data|rows|records|items|examples)$/i;

/** The rows of a file that is one object: `{"data": [rows]}`, or a table by columns, as pandas and datasets write it. */
function rowsWithin(whole: Row, json: string): unknown[] | undefined {
  const members = Object.entries(whole);
  const [list, another] = members.filter(([, value]) => Array.isArray(value) && isObject(value[0]));
  if (list && !another && (ROW_LISTS.test(list[0]) || !SOURCE.names.some((name) => findField(whole, name)))) {
    return list[1] as unknown[];
  }
  if (members.length === 0 || !members.every(([, value]) => isObject(value))) return undefined;
  const first = members[0]![1] as Row;
  const shape = Object.keys(first).join();
  if (!/^[\d,]+$/.test(shape) || members.some(([, column]) => Object.keys(column as Row).join() !== shape)) {
    return undefined;
  }
  // Parsing sorts keys that are numbers, but a shuffled table's rows must keep the file's order.
  const written = Array.isArray(first) ? [] : Array.from(json.matchAll(/[{,]\s*"(\d+)"\s*:/g), ([, key]) => key!);
  const keys = [...new Set([...written, ...Object.keys(first)])].filter((key) => Object.hasOwn(first, key));
  return keys.map((key) => Object.fromEntries(members.map(([name, column]) => [name, (column as Row)[key]])));
}

/** An array of rows, one object that holds them, or objects one after another. */
export async function* jsonValues(input: TextInput): AsyncGenerator<Entry[]> {
  const parse = (block: readonly Line[]) => parseRows(block, input.name, "Correct it.");
  const isArray = /^\ufeff?\s*\[/.test(input.bytes.head.toString());
  const { seen, all } = await peek(valueBlocks(input), (blocks) => isArray || blocks.flat().length > 1);
  const [first, second] = isArray ? [] : parse(seen.flat());
  if (first && !second && "error" in first && first.error.code === "ROW_TOO_LARGE") {
    const advice = "If that one object holds the rows, save them as JSON Lines or as a bare array.";
    throw new SteerbeamError("INVALID_INPUT", `${first.error.message} ${advice}`);
  }
  const rows = first && !second && "row" in first ? rowsWithin(first.row, seen.flat()[0]!.text) : undefined;
  if (rows) yield rows.map((row, index) => entryOf(row, atRow(index + 1), input.name));
  else for await (const block of all) yield parse(block);
}

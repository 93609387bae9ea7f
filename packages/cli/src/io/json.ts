// JSON Lines, and JSON files. Each row is parsed alone, so that it also fails alone.
import { SteerbeamError } from "@steerbeam/metrics";
import { peek } from "./bytes.js";
import { findField, SOURCE } from "./columns.js";
import { atLine, atRow, badEntry, type Entry, entryOf, type Place, type Row } from "./entry.js";
import { lineBlocks } from "./lines.js";
import { Pieces, type TextInput } from "./text.js";

/** Quotes whole numbers that a double would round, such as 64-bit ids, so that their digits survive. */
function keepLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  });
}

function parseRow(text: string, at: Place, name: string, advice: string): Entry {
  let value: unknown;
  try {
    value = JSON.parse(keepLongIntegers(text.trim()));
  } catch (cause) {
    return badEntry(at, name, `is not valid JSON (${(cause as Error).message}). ${advice}`);
  }
  return entryOf(value, at, name);
}

export async function* jsonLines(input: TextInput): AsyncGenerator<Entry[]> {
  for await (const block of lineBlocks(input)) {
    yield block.flatMap((each) => {
      if ("error" in each) return each;
      const { line, place, text } = each;
      return /\S/.test(text) ? parseRow(text, { line, place }, input.name, "Write one {…} object on each line.") : [];
    });
  }
}

const [QUOTE, BACKSLASH, COMMA, LINE_FEED, OPEN_LIST, CLOSE_LIST, OPEN, CLOSE] = Buffer.from('"\\,\n[]{}');
const BYTE_ORDER_MARK = Buffer.from("\ufeff");

/** Finds where each member of a JSON array ends, or each of a series of values, by counting brackets. */
class ValueCutter {
  readonly #pieces = new Pieces();
  #line = 1;
  /** Where the value that is being cut began, if there is one. */
  #at: Place | undefined;
  #depth = 0;
  #inList = false;
  #inString = false;
  #escaped = false;
  /** The text of the last value. */
  text = "";

  constructor(private readonly input: TextInput) {}

  *push(chunk: Buffer): Generator<Entry> {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index]!;
      if (byte === LINE_FEED) this.#line++;
      if (!this.#at) {
        if (!this.#begins(byte)) continue;
        this.#at = atLine(this.#line);
        start = index;
      }
      if (this.#inString) {
        // No string holds a line break, so a lost quote spoils no more than its own row.
        if (byte === LINE_FEED || (byte === QUOTE && !this.#escaped)) this.#inString = false;
        this.#escaped = byte === BACKSLASH && !this.#escaped;
      } else if (byte === QUOTE) this.#inString = true;
      else if (byte === OPEN || byte === OPEN_LIST) this.#depth++;
      else if (this.#depth > 0) {
        if ((byte === CLOSE || byte === CLOSE_LIST) && --this.#depth === 0) {
          yield this.#finish(chunk.subarray(start, index + 1));
        }
      } else if (this.#inList ? byte === COMMA || byte === CLOSE_LIST : byte === LINE_FEED) {
        if (byte === CLOSE_LIST) this.#inList = false;
        yield this.#finish(chunk.subarray(start, index));
      }
    }
    if (this.#at) this.#pieces.add(chunk.subarray(start));
  }

  *end(): Generator<Entry> {
    if (this.#inList || this.#depth > 0) {
      const where = this.#at ? `inside the row that starts on ${this.#at.place}` : "before its closing bracket";
      const message = `${this.input.name} ends ${where}. It is cut short, or a bracket or a quote is missing.`;
      throw new SteerbeamError("INVALID_INPUT", message);
    }
    if (this.#at) yield this.#finish();
  }

  /** Whether a value starts with `byte`, which lies between values. */
  #begins(byte: number): boolean {
    if (byte <= 0x20 || byte === COMMA || BYTE_ORDER_MARK.includes(byte)) return false;
    if (byte !== (this.#inList ? CLOSE_LIST : OPEN_LIST)) return true;
    this.#inList = !this.#inList;
    return false;
  }

  #finish(last?: Buffer): Entry {
    const at = this.#at!;
    this.#at = undefined;
    const text = this.input.decode(this.#pieces.take(last), at);
    if (typeof text !== "string") return text;
    this.text = text;
    return parseRow(text, at, this.input.name, "Correct it.");
  }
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

async function* values(input: TextInput, cutter: ValueCutter): AsyncGenerator<Entry[]> {
  for await (const chunk of input.bytes.chunks) yield [...cutter.push(chunk)];
  yield [...cutter.end()];
}

/** An array of rows, one object that holds them, or objects one after another. */
export async function* jsonValues(input: TextInput): AsyncGenerator<Entry[]> {
  const cutter = new ValueCutter(input);
  if (/^\ufeff?\s*\[/.test(input.bytes.head.toString())) return yield* values(input, cutter);
  const { seen, all } = await peek(values(input, cutter), (blocks) => blocks.flat().length > 1);
  const [first, second] = seen.flat();
  if (first && !second && "error" in first && first.error.code === "ROW_TOO_LARGE") {
    const advice = "If that one object holds the rows, save them as JSON Lines or as a bare array.";
    throw new SteerbeamError("INVALID_INPUT", `${first.error.message} ${advice}`);
  }
  const rows = first && !second && "row" in first ? rowsWithin(first.row, cutter.text) : undefined;
  if (rows) yield rows.map((row, index) => entryOf(row, atRow(index + 1), input.name));
  else yield* all;
}

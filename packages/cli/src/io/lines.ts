// Cuts an input into lines. Rows are cut as bytes and decoded one by one, so a bad byte fails only its own row.
import { isUtf8 } from "node:buffer";
import { SteerbeamError } from "@steerbeam/metrics";
import { warn as warnOnStderr } from "../messages.js";
import { type Bytes, inputName, openBytes, refuseNonText, withHead } from "./bytes.js";
import { atLine, badEntry, MAX_ROW_BYTES, OVER_ROW_LIMIT, type Place } from "./entry.js";
import { asUtf8, BAD } from "./text.js";

export { inputName };

export interface TextOptions {
  /** A label that `TextDecoder` knows. */
  readonly encoding?: string | undefined;
  /** Receives each guess that was made about the file. By default it is a warning on stderr. */
  readonly warn?: (message: string) => void;
}

/** A bad line keeps what could be decoded, in which quotes and delimiters can still be found. */
export type Line = Place & ({ readonly text: string } | { readonly text: string; readonly error: SteerbeamError });

/** A longer row ends the run, where a shorter one fails alone. A gzip bomb would otherwise be unpacked to its end. */
const MAX_SKIPPED_BYTES = 4 * MAX_ROW_BYTES;

/** For lines that end in a carriage return alone, as Excel for Mac may write them. */
async function* withLineFeeds(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let afterReturn = false;
  for await (const chunk of chunks) {
    const text: string = chunk.toString("latin1");
    yield Buffer.from((afterReturn ? text.replace(/^\n/, "") : text).replace(/\r\n?/g, "\n"), "latin1");
    if (text !== "") afterReturn = text.endsWith("\r");
  }
}

/** An input as UTF-8, and the row that is being gathered from its chunks. */
export class TextInput {
  bytes!: Bytes;
  /** The row's bytes so far. Past the limit they are counted and not kept. */
  size = 0;
  #pieces: Buffer[] = [];
  #encoding = "utf-8";

  private constructor(readonly name: string) {}

  static async open(name: string, raw: Bytes, { encoding, warn = warnOnStderr }: TextOptions): Promise<TextInput> {
    refuseNonText(name, raw);
    const input = new TextInput(name);
    const chunks = asUtf8(raw.chunks, encoding, (found) => {
      input.#encoding = found;
      if (encoding || found.startsWith("utf")) return;
      warn(`${name} is not UTF-8, so it is read as Windows-1252. --encoding names another.`);
    });
    const bytes = await withHead(chunks);
    const count = (ending: RegExp) => bytes.head.toString("latin1").match(ending)?.length ?? 0;
    input.bytes = count(/\r[^\r\n]/g) > count(/\n/g) ? await withHead(withLineFeeds(bytes.chunks)) : bytes;
    return input;
  }

  /** Says whether the row is still within the limit. */
  add(piece: Buffer): boolean {
    this.size += piece.length;
    if (this.size > MAX_SKIPPED_BYTES) {
      const problem = `has a row over the limit of ${MAX_SKIPPED_BYTES / 2 ** 20} MB, so the rest of it is not read.`;
      throw new SteerbeamError(
        "INPUT_TOO_LARGE",
        `${this.name} ${problem} Save it as JSON Lines, with a line for each row.`,
      );
    }
    if (this.size <= MAX_ROW_BYTES) this.#pieces.push(piece);
    return this.size <= MAX_ROW_BYTES;
  }

  /** Ends the row with `last`, decodes it, and starts the next. */
  take(at: Place, last: Buffer = Buffer.alloc(0)): Line {
    const fits = this.add(last);
    const pieces = this.#pieces.splice(0);
    this.size = 0;
    if (!fits) return { text: "", ...badEntry(at, this.name, `${OVER_ROW_LIMIT} Split it.`, "ROW_TOO_LARGE") };
    const bytes = pieces.length > 1 ? Buffer.concat(pieces) : last;
    // Python on Windows ends a CSV line with two carriage returns. Files that were joined keep their byte-order marks.
    const returns = bytes.at(-1) === 0x0d ? (bytes.at(-2) === 0x0d ? 2 : 1) : 0;
    const text = bytes.toString("utf8", 0, bytes.length - returns).replace(/^\ufeff/, "");
    if (isUtf8(bytes) && !text.includes(BAD)) return { line: at.line, place: at.place, text };
    const problem = `is not ${this.#encoding.toUpperCase()} text${isUtf8(bytes) ? ", or holds a NUL character" : ""}.`;
    const advice = "Save the file as UTF-8, or give --encoding.";
    return { text, ...badEntry(at, this.name, `${problem} ${advice}`, "INVALID_ENCODING") };
  }
}

/** The lines of an input, in the blocks in which they arrive. */
export async function* lineBlocks(input: TextInput): AsyncGenerator<Line[]> {
  let count = 0;
  for await (const chunk of input.bytes.chunks) {
    const block: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end !== -1; end = chunk.indexOf(0x0a, start)) {
      block.push(input.take(atLine(++count), chunk.subarray(start, end)));
      start = end + 1;
    }
    input.add(chunk.subarray(start));
    if (block.length > 0) yield block;
  }
  if (input.size > 0) yield [input.take(atLine(++count))];
}

/** Streams the lines of a file, or of standard input for "-". Blank lines are lines. */
export async function* readLines(path: string, options: TextOptions = {}): AsyncGenerator<Line> {
  for await (const block of lineBlocks(await TextInput.open(inputName(path), await openBytes(path), options))) {
    yield* block;
  }
}

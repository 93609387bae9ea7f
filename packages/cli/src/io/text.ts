// From bytes in any encoding to text. Rows are cut as bytes and decoded one by one, so a bad byte spoils only its own.
import { isAscii, isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { type Bytes, withHead } from "./bytes.js";
import { badEntry, MAX_ROW_BYTES, OVER_ROW_LIMIT, type Place } from "./entry.js";

export interface TextOptions {
  /** A label that `TextDecoder` knows. A byte-order mark overrules it. */
  readonly encoding?: string | undefined;
  /** Hears of each guess that was made about the file. */
  readonly warn: (message: string) => void;
}

const MARKS = [
  ["efbbbf", "utf-8"],
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
] as const;

/** Stands for bytes that could not be transcoded. No row may hold one. */
const BAD = "\0";
const UTF8_LETTER = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}/;
/** Unassigned bytes, or more accents and signs in a row than Western words have. */
const NOT_WESTERN = /[\x81\x8d\x8f\x90\x9d]|[\xa1-\xff]{4}/;

/** In UTF-16 with no mark, Latin letters, commas and spaces each have a zero byte on the same side. */
function unmarkedUtf16(head: Buffer): string | undefined {
  const sample = head.subarray(0, 1024);
  const zeros = (side: number) => sample.filter((byte, index) => byte === 0 && index % 2 === side).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.abs(odd - even) < Math.max(2, sample.length / 8)) return undefined;
  return odd > even ? "utf-16le" : "utf-16be";
}

/** Whether the part of `head` that is whole lines has UTF-8 letters in any line that is valid. */
function showsUtf8(head: Buffer): boolean {
  if (isAscii(head)) return false;
  const lines = head.toString("latin1").split("\n");
  return lines.some((line) => UTF8_LETTER.test(line) && isUtf8(Buffer.from(line, "latin1")));
}

async function* fromUtf16(chunks: AsyncIterable<Buffer>, swap: boolean): AsyncGenerator<Buffer> {
  const decoder = new StringDecoder("utf16le");
  let odd = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([odd, chunk]);
    const units = bytes.subarray(0, bytes.length & ~1);
    odd = bytes.subarray(units.length);
    yield Buffer.from(decoder.write(swap ? units.swap16() : units).replace(/\p{Surrogate}/gu, BAD));
  }
  if (decoder.end().length + odd.length > 0) yield Buffer.from(BAD);
}

async function* transcoded(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks)
    yield Buffer.from(decoder.decode(chunk, { stream: true }).replaceAll("\ufffd", BAD));
  if (decoder.decode() !== "") yield Buffer.from(BAD);
}

/** Lines that end in a carriage return alone, as Excel for Mac may write them. */
async function* withLineFeeds(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let afterReturn = false;
  for await (const chunk of chunks) {
    const text: string = chunk.toString("latin1");
    yield Buffer.from((afterReturn ? text.replace(/^\n/, "") : text).replace(/\r\n?/g, "\n"), "latin1");
    if (text !== "") afterReturn = text.endsWith("\r");
  }
}

/** An input as bytes in which ASCII means itself, and the way to decode a piece of them. */
export class TextInput {
  /** Until it is known, a piece that is not UTF-8 may be Windows-1252. */
  #encoding: string | undefined;
  #western: InstanceType<typeof TextDecoder> | undefined;

  private constructor(
    readonly name: string,
    readonly bytes: Bytes,
    encoding: string | undefined,
    readonly warn: TextOptions["warn"],
  ) {
    this.#encoding = encoding ?? (showsUtf8(bytes.head) ? "utf-8" : undefined);
  }

  static async open(name: string, raw: Bytes, options: TextOptions): Promise<TextInput> {
    const marked = MARKS.find(([mark]) => raw.head.toString("hex", 0, 3).startsWith(mark))?.[1];
    const encoding = marked ?? options.encoding ?? unmarkedUtf16(raw.head);
    let bytes = raw;
    if (encoding?.startsWith("utf-16")) bytes = await withHead(fromUtf16(raw.chunks, encoding === "utf-16be"));
    else if (encoding && encoding !== "utf-8") bytes = await withHead(transcoded(raw.chunks, encoding));
    const count = (ending: RegExp) => bytes.head.toString("latin1").match(ending)?.length ?? 0;
    if (count(/\r[^\r\n]/g) > count(/\n/g)) bytes = await withHead(withLineFeeds(bytes.chunks));
    return new TextInput(name, bytes, encoding, options.warn);
  }

  /** `undefined` stands for a piece that was too large to keep. */
  decode(piece: Buffer | undefined, at: Place): string | ReturnType<typeof badEntry> {
    if (!piece) return badEntry(at, this.name, `${OVER_ROW_LIMIT} Split it.`, "ROW_TOO_LARGE");
    const text = this.#text(piece, at);
    // Files that were joined end to end keep their byte-order marks.
    if (text !== undefined && !text.includes(BAD)) return text.startsWith("\ufeff") ? text.slice(1) : text;
    const nul = text === undefined ? "" : ", or holds a NUL character";
    const problem = `is not ${(this.#encoding ?? "utf-8").toUpperCase()} text${nul}.`;
    return badEntry(at, this.name, `${problem} Save the file as UTF-8, or give --encoding.`, "INVALID_ENCODING");
  }

  #text(piece: Buffer, at: Place): string | undefined {
    if (isUtf8(piece)) {
      const text = piece.toString();
      if (text.length < piece.length && !this.#western) this.#encoding ??= "utf-8";
      return text;
    }
    if (this.#encoding || NOT_WESTERN.test(piece.toString("latin1"))) return undefined;
    if (!this.#western) {
      this.warn(`${this.name} is not UTF-8 (${at.place}), so it is read as Windows-1252. --encoding names another.`);
      this.#western = new TextDecoder("windows-1252");
    }
    // Without `stream`, some releases of Node take this encoding for Latin-1, which has no curly quotes.
    return this.#western.decode(piece, { stream: true });
  }
}

/** The bytes of one row, gathered across chunks. Past the limit they are counted and not kept. */
export class Pieces {
  #pieces: Buffer[] = [];
  size = 0;

  /** Says whether the row is still within the limit. */
  add(piece: Buffer): boolean {
    this.size += piece.length;
    if (this.size > MAX_ROW_BYTES) return false;
    if (piece.length > 0) this.#pieces.push(piece);
    return true;
  }

  /** Gives the row that `last` ends, or `undefined` if it is over the limit, and starts afresh. */
  take(last: Buffer = Buffer.alloc(0)): Buffer | undefined {
    if (this.size === 0 && last.length <= MAX_ROW_BYTES) return last;
    this.add(last);
    const whole = this.size > MAX_ROW_BYTES ? undefined : Buffer.concat(this.#pieces);
    this.#pieces = [];
    this.size = 0;
    return whole;
  }
}

import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { SteerbeamError } from "@steerbeam/metrics";
import { fileError } from "./file-error.js";

/** Lines count from 1. */
export type Line = { line: number; text: string } | { line: number; error: SteerbeamError };

interface Encoding {
  readonly name: string;
  readonly mark: Buffer;
  readonly newline: Buffer;
  /** `undefined` for bytes that are not text in this encoding. */
  decode(bytes: Buffer): string | undefined;
}

const LONE_SURROGATE = /\p{Surrogate}/u;

function utf16(name: string, mark: number[], newline: number[], toLittle: (bytes: Buffer) => Buffer): Encoding {
  return {
    name,
    mark: Buffer.from(mark),
    newline: Buffer.from(newline),
    decode(bytes) {
      if (bytes.length % 2 !== 0) return undefined;
      const text = toLittle(bytes).toString("utf16le");
      return LONE_SURROGATE.test(text) ? undefined : text;
    },
  };
}

const UTF8: Encoding = {
  name: "UTF-8",
  mark: Buffer.from([0xef, 0xbb, 0xbf]),
  newline: Buffer.from([0x0a]),
  decode: (bytes) => (isUtf8(bytes) ? bytes.toString() : undefined),
};

const ENCODINGS = [
  UTF8,
  utf16("UTF-16", [0xff, 0xfe], [0x0a, 0], (bytes) => bytes),
  utf16("UTF-16", [0xfe, 0xff], [0, 0x0a], (bytes) => Buffer.from(bytes).swap16()),
];

/** Well under the longest string that V8 makes. */
const MAX_LINE_BYTES = 256 * 2 ** 20;

/** How messages name an input. */
export function inputName(path: string): string {
  return path === "-" ? "standard input" : path;
}

async function* readChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === "-" ? process.stdin : createReadStream(path);
  } catch (cause) {
    throw fileError("read", inputName(path), cause);
  }
}

/** The offset of the next line break that starts on a code unit, or -1. */
function findNewline(bytes: Buffer, from: number, { newline }: Encoding): number {
  if (newline.length === 1) return bytes.indexOf(0x0a, from);
  let at = bytes.indexOf(newline, from);
  while (at !== -1 && at % 2 !== 0) at = bytes.indexOf(newline, at + 1);
  return at;
}

/** Cuts bytes into lines before decoding them, so that a bad byte spoils only its own line. */
class LineCutter {
  readonly #name: string;
  #encoding: Encoding | undefined;
  /** Bytes that cannot be searched yet: half a code unit, or what may be the start of a byte-order mark. */
  #held: Buffer = Buffer.alloc(0);
  #pieces: Buffer[] = [];
  #size = 0;
  #line = 0;

  constructor(name: string) {
    this.#name = name;
  }

  *push(chunk: Buffer): Generator<Line> {
    let bytes = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    if (!this.#encoding) {
      this.#held = bytes;
      const marked = ENCODINGS.find(({ mark }) =>
        bytes.subarray(0, mark.length).equals(mark.subarray(0, bytes.length)),
      );
      if (marked && bytes.length < marked.mark.length) return;
      this.#encoding = marked ?? UTF8;
      bytes = bytes.subarray(marked?.mark.length);
    }
    const unit = this.#encoding.newline.length;
    const whole = bytes.length - (bytes.length % unit);
    this.#held = bytes.subarray(whole);
    let start = 0;
    for (let end = findNewline(bytes, 0, this.#encoding); end !== -1; end = findNewline(bytes, start, this.#encoding)) {
      yield this.#finishLine(bytes.subarray(start, end));
      start = end + unit;
    }
    if (start < whole) this.#keep(bytes.subarray(start, whole));
  }

  /** The last line, if no line break ends it. */
  *end(): Generator<Line> {
    if (this.#size + this.#held.length > 0) yield this.#finishLine(this.#held);
  }

  #keep(piece: Buffer): void {
    this.#size += piece.length;
    if (this.#size <= MAX_LINE_BYTES) this.#pieces.push(piece);
  }

  #finishLine(last: Buffer): Line {
    const line = ++this.#line;
    this.#keep(last);
    const [pieces, size] = [this.#pieces, this.#size];
    this.#pieces = [];
    this.#size = 0;
    if (size > MAX_LINE_BYTES) return this.#failure("LINE_TOO_LONG", "is over 256 MB. Put one row on each line.");
    const encoding = this.#encoding ?? UTF8;
    const text = encoding.decode(pieces.length === 1 ? last : Buffer.concat(pieces));
    // UTF-16 with no byte-order mark is often valid UTF-8, with a NUL beside each letter.
    if (text === undefined || text.includes("\0")) {
      return this.#failure("INVALID_ENCODING", `is not ${encoding.name} text. Save the file as UTF-8.`);
    }
    return { line, text: text.endsWith("\r") ? text.slice(0, -1) : text };
  }

  #failure(code: string, problem: string): Line {
    return { line: this.#line, error: new SteerbeamError(code, `Line ${this.#line} of ${this.#name} ${problem}`) };
  }
}

/**
 * Streams the lines of a file, or of standard input for "-", in the blocks in which they arrive. The text is UTF-8, or
 * UTF-16 with a byte-order mark.
 */
export async function* readLineBlocks(path: string): AsyncGenerator<Line[]> {
  const cutter = new LineCutter(inputName(path));
  for await (const chunk of readChunks(path)) yield [...cutter.push(chunk)];
  yield [...cutter.end()];
}

/** As `readLineBlocks`, one line at a time. Blank lines are lines. */
export async function* readLines(path: string): AsyncGenerator<Line> {
  for await (const block of readLineBlocks(path)) for (const line of block) yield line;
}

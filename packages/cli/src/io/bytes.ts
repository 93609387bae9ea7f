// The bytes of a file or of standard input, unpacked if they are gzip.
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { SteerbeamError } from "@steerbeam/metrics";
import { fileError } from "./file-error.js";

/** A stream whose start can be looked at. `chunks` still gives all of it. */
export interface Bytes {
  readonly head: Buffer;
  readonly chunks: AsyncGenerator<Buffer>;
}

const UNPACK = "Unpack it into a pipe, and read that with --input -.";

/** Files that are not text, by their first bytes in hexadecimal. */
const FOREIGN = [
  ["504b0304", "a workbook or a zip archive. Save it as plain text, or unpack it."],
  ["d0cf11e0", "an old or password-protected Office file. Save it as .xlsx with no password, or as CSV."],
  ["255044462d", "a PDF. Save its text as plain text."],
  ["28b52ffd", `packed with Zstandard. ${UNPACK}`],
  ["fd377a585a", `packed with xz. ${UNPACK}`],
  ["425a68393141", `packed with bzip2. ${UNPACK}`],
  ["4152524f5731", "an Arrow file. Export it as Parquet."],
  ["ffffffff", "an Arrow file. Export it as Parquet."],
  ["fffe0000", "UTF-32 text. Save it as UTF-8."],
  ["0000feff", "UTF-32 text. Save it as UTF-8."],
] as const;

/** How messages name an input. */
export function inputName(path: string): string {
  return path === "-" ? "standard input" : path;
}

/** Reads until `enough` says so, or to the end. It waits for no more than that, as a pipe may be slow. */
export async function peek<T>(source: AsyncIterable<T>, enough: (seen: readonly T[]) => boolean) {
  const iterator = source[Symbol.asyncIterator]();
  const seen: T[] = [];
  do {
    const next = await iterator.next();
    if (next.done) break;
    seen.push(next.value);
  } while (!enough(seen));
  async function* all(): AsyncGenerator<T> {
    try {
      yield* seen;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { seen, all: all() };
}

/** The head has at least the first line, or 4 kB of it. */
export async function withHead(source: AsyncIterable<Buffer>): Promise<Bytes> {
  const { seen, all } = await peek(source, (chunks) => {
    const head = Buffer.concat(chunks);
    return head.length >= 4096 || /\w.*\n/s.test(head.toString("latin1"));
  });
  return { head: Buffer.concat(seen), chunks: all };
}

async function* readChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === "-" ? process.stdin : createReadStream(path);
  } catch (cause) {
    throw fileError("read", inputName(path), cause);
  }
}

async function* gunzip(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(chunks, createGunzip({ chunkSize: 2 ** 16 }), () => {});
  } catch (cause) {
    if (cause instanceof SteerbeamError) throw cause;
    const message = `${name} is a damaged gzip file (${(cause as Error).message}). Copy or download it again.`;
    throw new SteerbeamError("INVALID_INPUT", message, { cause });
  }
}

export async function openBytes(path: string): Promise<Bytes & { readonly packed: boolean }> {
  const name = inputName(path);
  const raw = await withHead(readChunks(path));
  const packed = raw.head.toString("hex", 0, 2) === "1f8b";
  const bytes = packed ? await withHead(gunzip(raw.chunks, name)) : raw;
  return { ...bytes, packed };
}

export function refuseNonText(name: string, { head }: Bytes): void {
  const foreign = FOREIGN.find(([magic]) => head.toString("hex", 0, 8).startsWith(magic));
  if (foreign) throw new SteerbeamError("UNSUPPORTED_FORMAT", `${name} is ${foreign[1]}`);
  if (head.toString("latin1", 0, 32) === "version https://git-lfs.github.c") {
    throw new SteerbeamError("INVALID_INPUT", `${name} is a Git LFS pointer, not the data. Run git lfs pull.`);
  }
}

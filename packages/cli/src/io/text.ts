// Converts text in any encoding to UTF-8. jschardet detects the encoding, and Node decodes it.
import { isAscii, isUtf8 } from "node:buffer";
import { peek } from "./bytes.js";

/** Replaces bytes that could not be decoded. The row reader fails any row that holds one. */
export const BAD = "\0";

const BYTE_ORDER_MARKS: Record<string, string> = { efbb: "utf-8", fffe: "utf-16le", feff: "utf-16be" };
/** Other scripts are candidates only so that they are not taken for Windows-1252. Their rows fail as bad UTF-8. */
const CANDIDATES = "utf-8 utf-16-le utf-16-be cp1252 cp1251 cp1253 cp1255 cp1256 cp932 cp949 gb18030".split(" ");

/** Valid UTF-8 is never put to the detector, which would take one damaged line among it for another encoding. */
async function detect(sample: Buffer): Promise<string> {
  const lines = sample.toString("latin1").split("\n");
  const isUtf8Text = (line: Buffer) => !isAscii(line) && isUtf8(line);
  if (!sample.includes(0) && lines.some((line) => isUtf8Text(Buffer.from(line, "latin1")))) return "utf-8";
  const { encoding } = (await import("jschardet")).detect(sample, { detectEncodings: CANDIDATES });
  // The detector can get the byte order of dense JSON wrong. The zero byte of its first ASCII character gives it.
  if (encoding?.startsWith("utf-16")) return sample.indexOf(0) % 2 ? "utf-16le" : "utf-16be";
  return encoding === "Windows-1252" ? "windows-1252" : "utf-8";
}

async function* transcode(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  // U+FFFD may be in the text itself, so it marks damage only where the strict decoder fails.
  const [lenient, strict] = [new TextDecoder(encoding), new TextDecoder(encoding, { fatal: true })];
  for await (const chunk of chunks) {
    const text = lenient.decode(chunk, { stream: true });
    try {
      strict.decode(chunk, { stream: true });
      yield Buffer.from(text);
    } catch {
      yield Buffer.from(text.replaceAll("\ufffd", BAD));
    }
  }
  if (lenient.decode() !== "") yield Buffer.from(BAD);
}

/** A byte-order mark overrules `given`. ASCII reads alike in every candidate, so detection waits for other bytes. */
export async function* asUtf8(
  chunks: AsyncGenerator<Buffer>,
  given: string | undefined,
  onEncoding: (encoding: string) => void,
): AsyncGenerator<Buffer> {
  for (;;) {
    // The sample must hold a whole character, which may span four chunks.
    const { seen, all } = await peek(chunks, (some) => some.at(-1)!.at(-1)! < 0x80 || some.length === 4);
    const sample = Buffer.concat(seen);
    if (sample.length === 0) return;
    if (given || !isAscii(sample) || sample.includes(0)) {
      const encoding = BYTE_ORDER_MARKS[sample.toString("hex", 0, 2)] ?? given ?? (await detect(sample));
      onEncoding(encoding);
      return yield* encoding === "utf-8" ? all : transcode(all, encoding);
    }
    yield sample;
  }
}

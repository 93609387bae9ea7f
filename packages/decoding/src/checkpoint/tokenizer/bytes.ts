import type { TokenBytes } from "../types.js";
import { flatten, type Step, WORD_START } from "./spec.js";

/** What each piece adds to the text under `decoder`. A hole in `pieces` adds nothing. */
export function tokenBytesOf(pieces: readonly (string | undefined)[], decoder: Step | null): TokenBytes {
  const write = writerFor(decoder);
  // A UTF-16 unit takes at most three bytes, and a piece gains at most one space.
  const bytes = Buffer.alloc(pieces.reduce((sum, piece) => sum + 3 * (piece?.length ?? 0) + 1, 0));
  const offsets = new Int32Array(pieces.length + 1);
  for (let id = 0; id < pieces.length; id++) {
    const piece = pieces[id];
    offsets[id + 1] = offsets[id]! + (piece === undefined ? 0 : write(piece, bytes, offsets[id]!));
  }
  return { bytes: new Uint8Array(bytes.subarray(0, offsets.at(-1))), offsets };
}

/** Writes a piece's bytes at `at` and gives their count. */
type Writer = (piece: string, bytes: Buffer, at: number) => number;

function writerFor(decoder: Step | null): Writer {
  const steps = new Map(flatten(decoder).map((step) => [step.type, step]));
  if (steps.has("ByteLevel")) return writeByteLevel;
  if (steps.size === 0) return (piece, bytes, at) => bytes.write(` ${piece}`, at);
  const prefix = steps.get("WordPiece")?.prefix;
  if (typeof prefix === "string") {
    return (piece, bytes, at) => bytes.write(piece.startsWith(prefix) ? piece.slice(prefix.length) : ` ${piece}`, at);
  }
  const hasByteTokens = steps.has("ByteFallback");
  return (piece, bytes, at) =>
    hasByteTokens && /^<0x[0-9A-F]{2}>$/i.test(piece)
      ? bytes.write(piece.slice(3, 5), at, "hex")
      : bytes.write(piece.replaceAll(WORD_START, " "), at);
}

/** Byte-level BPE spells a printable Latin-1 byte as itself, and the others, in order, as U+0100 and up. */
const BYTE_OF_CHARACTER = new Int16Array(0x144).fill(-1);
for (let byte = 0, standIn = 0x100; byte < 0x100; byte++) {
  const printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
  BYTE_OF_CHARACTER[printable ? byte : standIn++] = byte;
}

function writeByteLevel(piece: string, bytes: Buffer, at: number): number {
  for (let i = 0; i < piece.length; i++) {
    const byte = BYTE_OF_CHARACTER[piece.charCodeAt(i)] ?? -1;
    // Only an added token has other characters, and it stands for itself.
    if (byte < 0) return bytes.write(piece, at);
    bytes[at + i] = byte;
  }
  return piece.length;
}

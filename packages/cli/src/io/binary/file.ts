// The file that the child process has as its standard input.
import { fstatSync, readSync } from "node:fs";

export const storedSize = () => fstatSync(0).size;

export function readBytes(start: number, end: number): Uint8Array<ArrayBuffer> {
  if (start < 0 || end > storedSize()) throw new Error("it points past its own end");
  const bytes = new Uint8Array(end - start);
  readSync(0, bytes, 0, bytes.length, start);
  return bytes;
}

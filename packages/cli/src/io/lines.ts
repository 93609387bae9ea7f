import type { SteerbeamError } from "@steerbeam/metrics";
import { report } from "../messages.js";
import { inputName, openBytes } from "./bytes.js";
import { atLine, type Place } from "./entry.js";
import { Pieces, TextInput, type TextOptions } from "./text.js";

export { inputName };

interface BadLine extends Place {
  readonly error: SteerbeamError;
  /** Its bytes as Latin-1, in which quotes and delimiters can still be found. */
  readonly outline?: string | undefined;
}

export type Line = (Place & { readonly text: string }) | BadLine;

/** The lines of an input, in the blocks in which they arrive. */
export async function* lineBlocks(input: TextInput): AsyncGenerator<Line[]> {
  const pieces = new Pieces();
  let count = 0;
  const finish = (last?: Buffer): Line => {
    const at = atLine(++count);
    const bytes = pieces.take(last);
    const text = input.decode(bytes, at);
    if (typeof text !== "string") return { ...text, outline: bytes?.toString("latin1").trimEnd() };
    // Python on Windows ends the lines of a CSV file with two carriage returns.
    const returns = text.endsWith("\r\r") ? 2 : Number(text.endsWith("\r"));
    return { line: at.line, place: at.place, text: text.slice(0, text.length - returns) };
  };
  for await (const chunk of input.bytes.chunks) {
    const block: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end !== -1; end = chunk.indexOf(0x0a, start)) {
      block.push(finish(chunk.subarray(start, end)));
      start = end + 1;
    }
    pieces.add(chunk.subarray(start));
    if (block.length > 0) yield block;
  }
  if (pieces.size > 0) yield [finish()];
}

export const warnOnStderr = (message: string) => report("warning", message);

/** Streams the lines of a file, or of standard input for "-". Blank lines are lines. */
export async function* readLines(path: string, options: Partial<TextOptions> = {}): AsyncGenerator<Line> {
  const { encoding, warn = warnOnStderr } = options;
  const input = await TextInput.open(inputName(path), await openBytes(path), { encoding, warn });
  for await (const block of lineBlocks(input)) for (const line of block) yield line;
}

import { SteerbeamError } from "@steerbeam/metrics";
import { inputName, readLineBlocks } from "./lines.js";

export type JsonlEntry = { line: number; row: Record<string, unknown> } | { line: number; error: SteerbeamError };

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Quotes whole numbers that a double would round, such as 64-bit ids, so that their digits survive. */
function keepLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (value) =>
    /^-?\d+$/.test(value) && !Number.isSafeInteger(Number(value)) ? `"${value}"` : value,
  );
}

function parseRow(text: string, line: number, path: string): JsonlEntry {
  let problem = "is not a JSON object";
  try {
    // Files that were joined end to end keep their byte-order marks, which `trim` drops.
    const row: unknown = JSON.parse(keepLongIntegers(text.trim()));
    if (typeof row === "object" && row !== null && !Array.isArray(row)) {
      return { line, row: row as Record<string, unknown> };
    }
  } catch (cause) {
    problem = `is not valid JSON (${(cause as Error).message})`;
  }
  const message = `Line ${line} of ${inputName(path)} ${problem}. Write one {…} object on each line.`;
  return { line, error: new SteerbeamError("INVALID_ROW", message) };
}

/** Streams the objects of a JSON Lines file, or of standard input for "-". A bad line fails alone. */
export async function* readJsonl(path: string): AsyncGenerator<JsonlEntry> {
  for await (const block of readLineBlocks(path)) {
    for (const entry of block) {
      if ("error" in entry) yield entry;
      else if (/\S/.test(entry.text)) yield parseRow(entry.text, entry.line, path);
    }
  }
}

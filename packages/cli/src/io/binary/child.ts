// The child process's exports. Its standard input is the file.
import { SteerbeamError } from "@steerbeam/metrics";
import type { Decoded, Request } from "./decoded.js";

const FORMATS = {
  parquet: {
    load: () => import("./parquet.js"),
    code: "INVALID_INPUT",
    what: "Parquet",
    advice: "Export or download it again.",
  },
  xlsx: {
    load: () => import("./workbook.js"),
    code: "UNSUPPORTED_FORMAT",
    what: "an .xlsx workbook",
    advice: "Save the sheet as CSV, or unpack the archive.",
  },
};

export type Format = keyof typeof FORMATS;

/** In characters, with 100 more for each row. */
const BATCH_SIZE = 2 ** 18;

async function* decodeAll(format: Format, request: Request): AsyncGenerator<Decoded> {
  const { load, code, what, advice } = FORMATS[format];
  const { decode } = await load();
  try {
    yield* decode(request);
  } catch (error) {
    if (error instanceof SteerbeamError) throw error;
    throw new SteerbeamError(
      code,
      `${request.name} cannot be read as ${what} (${(error as Error).message}). ${advice}`,
    );
  }
}

let rows: AsyncGenerator<Decoded>;

export function open(format: Format, request: Request): void {
  rows = decodeAll(format, request);
}

/** Gives an empty batch at the end. */
export async function next(): Promise<Decoded[]> {
  const batch: Decoded[] = [];
  for (let size = 0; size < BATCH_SIZE; ) {
    const { done, value } = await rows.next();
    if (done) break;
    batch.push(value);
    size += 100 + ("text" in value ? value.text!.length : 0);
  }
  return batch;
}

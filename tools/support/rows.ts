// JSON Lines files.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { z } from "zod";
import { usageError } from "./flags.ts";

/** A row of most data sets. */
export const Pair = z.object({ id: z.string().optional(), source: z.string(), reference: z.string() });
export type Pair = z.infer<typeof Pair>;

/** For a file that the caller itself wrote, and whose type it therefore knows. */
export function readOwnRows<Row>(path: string): Row[] {
  const lines = readFileSync(path, "utf8").split("\n");
  return lines.filter((line) => line.trim() !== "").map((line) => JSON.parse(line) as Row);
}

/** For a data set: `count` rows from `skip` on. The script stops if the file or a field is missing. */
export function readRows<Row>(path: string, schema: z.ZodType<Row>, count = Infinity, skip = 0): Row[] {
  if (!existsSync(path)) usageError(`${path} does not exist.`);
  const rows = readOwnRows<unknown>(path).slice(skip, skip + count);
  return rows.map((row, index) => {
    const { data, error } = schema.safeParse(row);
    return error ? usageError(`Row ${skip + index + 1} of ${path} is not usable:\n${z.prettifyError(error)}`) : data;
  });
}

export const jsonLines = (rows: readonly unknown[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** Returns the path. */
export function writeRows(path: string, rows: readonly unknown[]): string {
  writeFileSync(path, jsonLines(rows));
  return path;
}

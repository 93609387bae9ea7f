// Parquet's rows as JSON, one row group at a time.
import { isUtf8 } from "node:buffer";
import { parquetMetadataAsync, parquetReadObjects, parquetSchema, type RowGroup, type SchemaElement } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { foldName } from "../columns.js";
import { MAX_ROW_BYTES, type Row } from "../entry.js";
import type { Decoded, Request } from "./decoded.js";
import { readBytes, storedSize } from "./file.js";
import { mapLeaves, takeConverters } from "./parquet-values.js";
import { checkUnpackedSize, withinLimits } from "./watchdog.js";

/** What a value takes in memory, however well it was packed. */
const VALUE_BYTES = 16;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const parsers = {
  stringFromBytes: (bytes: Uint8Array) => bytes && utf8.decode(bytes),
  // INT96 timestamps have no annotation to take off.
  timestampFromNanoseconds: (raw: bigint) => raw,
};

function sizesOf({ columns, num_rows }: RowGroup) {
  const sum = (size: (chunk: NonNullable<(typeof columns)[0]["meta_data"]>) => bigint) =>
    columns.reduce((total, { meta_data }) => total + Math.abs(Number(size(meta_data!))), 0);
  const values = sum((chunk) => chunk.num_values) + Math.abs(Number(num_rows));
  return {
    unpacked: sum((chunk) => chunk.total_uncompressed_size) + VALUE_BYTES * values,
    stored: Math.min(
      sum((chunk) => chunk.total_compressed_size),
      storedSize(),
    ),
  };
}

const isBytes = (value: unknown): value is Uint8Array => value instanceof Uint8Array;

export async function* decode({ name, known }: Request): AsyncGenerator<Decoded> {
  const byteLength = storedSize();
  const file = { byteLength, slice: (start: number, end = byteLength) => readBytes(start, end).buffer };
  const metadata = await withinLimits(Math.min(byteLength, 2 ** 26), () => parquetMetadataAsync(file));
  const groups = metadata.row_groups.map((group) => ({ count: Number(group.num_rows), ...sizesOf(group) }));
  for (const { unpacked, stored } of groups) checkUnpackedSize(`A row group of ${name}`, unpacked, stored);
  const converters = takeConverters(metadata.schema);
  const schema = parquetSchema(metadata);
  const textColumns = new Set(
    schema.children.filter(({ element }) => known.has(foldName(element.name))).map(({ element }) => element),
  );
  /** Some writers store text as plain bytes, so a column counts as binary only once it holds something else. */
  const binary = new Set(metadata.schema.filter(({ type }) => type === "FIXED_LEN_BYTE_ARRAY"));

  function encode(row: Row, number: number): Decoded {
    let size = 0;
    let problem: string | undefined;
    const leaf = (raw: unknown, element?: SchemaElement) => {
      // A dictionary can repeat one long value without end, so the size is counted before the JSON is made.
      size += typeof raw === "string" || isBytes(raw) ? raw.length : 1;
      if (size > MAX_ROW_BYTES) return null;
      const convert = element && converters.get(element);
      if (convert) return convert(raw as never);
      if (typeof raw === "bigint") return Number.isSafeInteger(Number(raw)) ? Number(raw) : String(raw);
      if (!isBytes(raw)) return raw === Infinity || raw === -Infinity ? String(raw) : raw;
      if (!element || binary.has(element)) return Buffer.from(raw).toString("base64");
      if (!isUtf8(raw)) problem = `has bytes in "${element.name}" that are not UTF-8 text. Decode them before saving.`;
      return Buffer.from(raw).toString();
    };
    const text = JSON.stringify(mapLeaves(row, schema, leaf));
    if (problem) return { number, problem, code: "INVALID_ENCODING" };
    return size > MAX_ROW_BYTES || Buffer.byteLength(text) > MAX_ROW_BYTES ? { number } : { number, text };
  }

  /** A column that the command reads as text is never binary: a row with other bytes in it fails. */
  function* findBinary(rows: readonly Row[]): Generator<Decoded> {
    const before = binary.size;
    const note = (raw: unknown, element?: SchemaElement) => {
      if (!isBytes(raw) || !element || binary.has(element) || textColumns.has(element)) return;
      if (!converters.has(element) && !isUtf8(raw)) binary.add(element);
    };
    for (const row of rows) mapLeaves(row, schema, note);
    for (const element of [...binary].slice(before)) {
      yield { warning: `"${element.name}" in ${name} holds bytes that are not text, so it is given in Base64.` };
    }
  }

  const hasBytes = metadata.schema.some((each) => each.type === "BYTE_ARRAY" && each.converted_type !== "UTF8");
  let rowStart = 0;
  for (const { count, unpacked } of groups) {
    const options = { file, metadata, compressors, parsers, utf8: false, rowStart, rowEnd: rowStart + count };
    const rows = await withinLimits(unpacked, () => parquetReadObjects(options));
    if (rows.length !== count) throw new Error(`a row group has ${rows.length} of its ${count} rows`);
    if (hasBytes) yield* findBinary(rows);
    for (const row of rows) yield encode(row, ++rowStart);
  }
}

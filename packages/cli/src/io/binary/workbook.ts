// The first sheet of an .xlsx workbook that holds anything, as CSV records.
import { unzipSync, zipSync } from "fflate";
import readWorkbook from "read-excel-file/universal";
import { MAX_ROW_BYTES } from "../entry.js";
import { asText } from "../fields.js";
import type { Decoded, Request } from "./decoded.js";
import { readBytes, storedSize } from "./file.js";
import { checkUnpackedSize, withinLimits } from "./watchdog.js";

/** Excel stores 1.1 as 1.1000000000000001. A long integer keeps its digits. */
const parseNumber = (digits: string) => (/^-?\d+$/.test(digits) ? digits : Number(digits));

/** The date that a time of day is read with. */
const DAY_ZERO = /^1899-12-30T/;

/** As pandas would write the cell into a CSV file. */
function cellText(cell: unknown): string {
  if (!(cell instanceof Date)) return asText(cell) as string;
  // A time is stored as a fraction of a day, so a whole second can come back a millisecond short.
  const time = cell.getTime() + Number(cell.getUTCMilliseconds() === 999);
  return new Date(time)
    .toISOString()
    .replace(DAY_ZERO, "")
    .replace(/(T00:00:00)?\.000Z$|Z$/, "")
    .replace("T", " ");
}

const CHARACTER_REFERENCE = /&#(\d{5,7}|x[\da-f]{5,6});/gi;
/** openpyxl, and so pandas, saves any text that starts with "=" as a formula with no value. */
const UNCALCULATED = /<c (r="\w+")[^<>]*><f>([^<]*)<\/f>(?:<v ?\/>|<v><\/v>)?<\/c>/g;

/** Rewrites what the library would misread. It cuts a character reference to 16 bits, and drops a formula with no value. */
function repaired(bytes: Uint8Array): { archive: Uint8Array; formulas: number } {
  const parts = unzipSync(bytes, { filter: ({ name }) => /\.xml(\.rels)?$/.test(name) });
  let formulas = 0;
  for (const [name, part] of Object.entries(parts)) {
    const xml = Buffer.from(part.buffer, part.byteOffset, part.length)
      .toString()
      .replace(CHARACTER_REFERENCE, (found, code: string) =>
        Number(`0${code}`) > 0xffff ? String.fromCodePoint(Number(`0${code}`)) : found,
      )
      .replace(UNCALCULATED, (_, address: string, formula: string) => {
        formulas++;
        return `<c ${address} t="str"><v>=${formula}</v></c>`;
      });
    parts[name] = Buffer.from(xml);
  }
  return { archive: zipSync(parts, { level: 0 }), formulas };
}

export async function* decode({ name }: Request): AsyncGenerator<Decoded> {
  const bytes = readBytes(0, storedSize());
  let unpacked = 0;
  const addSize = ({ originalSize }: { originalSize: number }) => {
    unpacked += originalSize;
    return false;
  };
  await withinLimits(bytes.length, () => unzipSync(bytes, { filter: addSize }));
  checkUnpackedSize(name, unpacked, bytes.length);
  const { archive, formulas } = await withinLimits(unpacked, () => repaired(bytes));
  if (formulas > 0) yield { warning: `${name} has formulas with no saved value, which are read as text: ${formulas}.` };
  const sheets = await withinLimits(unpacked, () =>
    readWorkbook(archive.buffer as ArrayBuffer, { trim: false, parseNumber }),
  );
  const [first, ...others] = sheets.filter(({ data }) => data.length > 0);
  if (first && others.length > 0) {
    yield { warning: `Only the first sheet of ${name}, "${first.sheet}", is read. To read another, move it first.` };
  }
  for (const [index, row] of (first?.data ?? []).entries()) {
    const cells = row.map(cellText);
    const fits = cells.reduce((size, cell) => size + Buffer.byteLength(cell), 0) <= MAX_ROW_BYTES;
    yield { number: index + 1, ...(fits && { text: cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join() }) };
  }
}

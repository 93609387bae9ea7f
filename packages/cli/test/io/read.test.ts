import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterAll, describe, expect, test } from "vitest";
// Built, because Parquet and workbooks are read in a child process.
import { readRows } from "../../dist/io/read.js";
import { columnOf, REFERENCE, SOURCE } from "../../src/io/columns.js";

const folder = mkdtempSync(join(tmpdir(), "steerbeam-read-"));
afterAll(() => rmSync(folder, { recursive: true }));

async function readPath(path, flags = {}) {
  const [lines, rows, warnings] = [[], [], []];
  for await (const entry of readRows(path, flags, { warn: (message) => warnings.push(message) })) {
    lines.push(entry.line);
    rows.push(entry.row ?? entry.error.message.replace(`${folder}/`, ""));
  }
  return { lines, rows, warnings };
}

function read(name, content, flags) {
  writeFileSync(join(folder, name), content);
  return readPath(join(folder, name), flags);
}

const ROWS = [
  { id: "a", source: "Zoë’s café, “€5”; open", reference: "One" },
  { id: "b", source: 'She said "no".\nThen\tyes.', reference: "" },
  { id: "c", source: "[1] {x} \\", reference: "Three" },
];

function table(rows, delimiter = ",", header = Object.keys(rows[0])) {
  const cell = (text) => (/["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text);
  return [header, ...rows.map(Object.values)].map((cells) => `${cells.map(cell).join(delimiter)}\n`).join("");
}
const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const byColumn = (shape) =>
  Object.fromEntries(Object.keys(ROWS[0]).map((key) => [key, shape(ROWS.map((row) => row[key]))]));
const parquet = (columns, options) =>
  Buffer.from(
    parquetWriteBuffer({ columnData: Object.entries(columns).map(([name, data]) => ({ name, data })), ...options }),
  );

const WESTERN = { "’": "\x92", "“": "\x93", "”": "\x94", "€": "\x80" };
const SAVINGS = {
  "UTF-8": (text) => text,
  "a byte-order mark and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "CR alone": (text) => text.replaceAll("\n", "\r"),
  "no last line break": (text) => text.trimEnd(),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "UTF-16 with no mark": (text) => Buffer.from(text, "utf16le"),
  "Windows-1252": (text) =>
    Buffer.from(
      text.replace(/[’“”€]/g, (sign) => WESTERN[sign]),
      "latin1",
    ),
  gzip: (text) => gzipSync(text),
};

describe.each([
  ["rows.jsonl", "JSON Lines", jsonl(ROWS)],
  ["rows", "JSON Lines with blank lines", `\n${jsonl(ROWS).replaceAll("\n", "\n \n")}`],
  ["rows.json", "JSON Lines", jsonl(ROWS)],
  ["rows.jsonl", "keys in another case", jsonl(ROWS).replaceAll('"source"', '"Source "')],
  ["rows.json", "an array", JSON.stringify(ROWS)],
  ["rows", "an indented array", JSON.stringify(ROWS, null, 2)],
  ["rows.jsonl", "indented objects", ROWS.map((row) => JSON.stringify(row, null, 2)).join("\n")],
  ["rows.json", "an array in an object", JSON.stringify({ version: 1, data: ROWS }, null, 1)],
  ["rows.json", "an array beside a credit", JSON.stringify({ source: "An archive", data: ROWS })],
  ["rows.json", "lists by column", JSON.stringify(byColumn((values) => values))],
  ["rows.json", "pandas' columns", JSON.stringify(byColumn((values) => ({ ...values })))],
  ["rows.csv", "commas", table(ROWS)],
  ["ROWS.CSV", "semicolons", table(ROWS, ";")],
  ["rows.csv", "a declared delimiter", `sep=|\n${table(ROWS, "|")}`],
  ["rows.tsv", "tabs", table(ROWS, "\t")],
  ["rows.txt", "tabs", table(ROWS, "\t")],
  ["rows", "a title", `Summary\n\nMade on Friday, at noon\n${table(ROWS, ";")}`],
  ["rows.csv", "a title in cells, and empty rows", `Summary,,\n,,\n${table(ROWS).replace("One\n", "One\n,,\n\n")},,\n`],
  ["rows.csv", "a header in another case", table(ROWS, ",", [" ID", "Source ", " REFERENCE "])],
  ["rows.csv", "spaces after commas", table(ROWS, ", ")],
  ["rows.csv", "empty columns", table(ROWS.map((row) => ({ ...row, "": "" })))],
])("%s with %s", (name, _, text) => {
  test.each(Object.keys(SAVINGS))("saved with %s", async (saving) => {
    expect((await read(name, SAVINGS[saving](text))).rows).toEqual(ROWS);
  });
});

test("any cells come back from a table, across chunks, each with its line", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab ",;\t\né😀'), maxLength: 8 });
  const rows = fc.array(fc.record({ id: fc.constant("x"), source: cell, note: cell }), { minLength: 1 });
  const property = fc.asyncProperty(rows, fc.constantFrom(",", ";", "\t"), fc.nat(30), async (some, delimiter, pad) => {
    const all = [{ id: "x", source: "y".repeat(65_500 + pad), note: "" }, ...some.map((row) => ({ ...row }))];
    const lines = all.map((_, index) => (index === 0 ? 2 : table(all.slice(0, index)).split("\n").length));
    expect(await read("any.csv", table(all, delimiter))).toEqual({ rows: all, lines, warnings: [] });
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("long rows come back whole from JSON and UTF-16", async () => {
  const rows = [{ a: "\u0100\u0a05\u0100 \u2028" }, { a: 'é😀\\"]'.repeat(40_000) }, { a: [{ b: "}" }] }];
  expect((await read("long.json", JSON.stringify(rows))).rows).toEqual(rows);
  expect((await read("long.jsonl", SAVINGS["UTF-16BE"](jsonl(rows)))).rows).toEqual(rows);
});

test("Parquet is read group by group, packed or not, and long integers keep their digits", async () => {
  const bytes = parquet(
    byColumn((values) => values),
    { rowGroupSize: 2 },
  );
  expect(await read("rows.parquet", bytes)).toEqual({ rows: ROWS, lines: [1, 2, 3], warnings: [] });
  expect((await read("rows.bin", gzipSync(bytes))).rows).toEqual(ROWS);
  expect((await read("ids.parquet", parquet({ ID: [7n, 2n ** 60n], text: ["a", null] }))).rows).toEqual([
    { id: 7, text: "a" },
    { id: "1152921504606846976", text: null },
  ]);
  await expect(read("cut.parquet", bytes.subarray(0, -9))).rejects.toThrow(/cannot be read as Parquet/);
});

test.each(["São Paulo", "cé", "BMé", "東京", "a\ufffdb", "# -*- coding: cp1252 -*- é", "é\x1b[31m\x07\x01"])(
  "%j is read as it is from UTF-8 and UTF-16",
  async (text) => {
    for (const saving of ["UTF-8", "a byte-order mark and CRLF", "UTF-16LE", "UTF-16BE"]) {
      expect(await read("a.txt", SAVINGS[saving](text))).toMatchObject({ rows: [{ text }], warnings: [] });
    }
  },
);

test.each(["café", "Zoë left.", "£5", "It’s", "Größe: 5 €", "Señor, ¿qué?"])(
  "%j is read from Windows-1252",
  async (text) => {
    expect((await read("a.txt", SAVINGS["Windows-1252"](text))).rows).toEqual([{ text }]);
  },
);

test.each(["UTF-8", "Windows-1252"])(
  "a first accent that comes late, across chunks, is read from %s",
  async (saving) => {
    const lines = ["a".repeat(2 ** 17 - 2), "é la fin"];
    const { rows } = await read("a.txt", SAVINGS[saving](lines.join("\n")));
    expect(rows).toEqual(lines.map((text) => ({ text })));
  },
);

test("in plain lines, prose is no table and an empty line is a row", async () => {
  const lines = ["Well, text, and more.", "", '"Yes," he said', "[1] A note, too"];
  expect((await read("lines.txt", `${lines.join("\r\n")}\r\n`)).rows).toEqual(lines.map((text) => ({ text })));
});

test("a guess about a file is told", async () => {
  const warningsOf = async (...args) => (await read(...args)).warnings.join();
  expect(await warningsOf("a", "Review body,Gold\nRain.,Wet\nSun.,Dry\n")).toMatch(/plain lines.*--input-format/);
  expect(await warningsOf("a.csv", "A title\nid,text\n1,a\n")).toMatch(/header on line 2.*--header-line/);
  expect(await warningsOf("a", "A title\nid,text\n1,a\n")).toMatch(/header on line 2.*--input-format lines/);
  expect(await warningsOf("a.tsv", 'id\ttext\n1\t"a\n2\tb\n3\tc"\n')).toMatch(/lines 2 to 4 .*--no-quotes/);
  expect(await warningsOf("a.txt", Buffer.from([0x63, 0xe9]))).toMatch(/Windows-1252.*--encoding/);
});

test.each([
  ["pandas' index", "a.csv", ",text\n0,a\n1,b\n", {}, ["a", "b"]],
  ["notes beside one column", "a.csv", "text,\na,check\nb,ok\n", {}, ["a", "b"]],
  ["a shuffled table by column", "a.json", '{"text":{"5":"a,\\"9\\":","2":"b","9":"c"}}', {}, ['a,"9":', "b", "c"]],
  ["prose that ends like a header", "a.txt", "Rain fell\nName, id, date\n", {}, ["Rain fell", "Name, id, date"]],
  ["a declared delimiter and no header", "a.csv", "sep=;\n1;a\n", { columns: ["id", "text"] }, ["a"]],
  ["commas in a TSV file with no header", "a.tsv", "1\ta, b\n", { columns: ["id", "text"] }, ["a, b"]],
])("no row is lost, moved or made up with %s", async (_, name, content, flags, texts) => {
  const { rows, warnings } = await read(name, content, flags);
  expect({ texts: rows.map(({ text }) => text), warnings }).toEqual({ texts, warnings: [] });
});

test("each of many quotes that never close fails its own line", async () => {
  const { rows } = await read("a.csv", `id,text\n${'a","b\n'.repeat(5000)}1,c\n`);
  expect([rows.length, rows.at(-2), rows.at(-1)]).toEqual([5001, failure(/^Line 5001 /), { id: "1", text: "c" }]);
});

test("a folder's texts are rows, in natural order", async () => {
  const texts = join(folder, "texts");
  mkdirSync(join(texts, "more"), { recursive: true });
  const files = {
    "10.txt": "ten\r\nlines\r\n",
    "2.txt": SAVINGS["UTF-16LE"]("two"),
    "more/a.md": "a",
    "b.png": "",
    ".c": "",
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(texts, name), content);
  expect(await readPath(texts)).toMatchObject({
    rows: [
      { id: "2.txt", text: "two" },
      { id: "10.txt", text: "ten\nlines" },
      { id: "more/a.md", text: "a" },
    ],
    warnings: [expect.stringContaining("Left out: b.png")],
  });
});

const failure = (pattern) => expect.stringMatching(pattern);
const latin1 = (text) => Buffer.from(text, "latin1");

test.each([
  [
    "a.jsonl",
    '{"a":\n[1]\n{"a":1}',
    [failure(/^Line 1 .*not valid JSON/), failure(/^Line 2 .*not a JSON object/), { a: 1 }],
  ],
  ["a.json", '[{"a":1},\n{"a":x},\n7,{"a":2}]', [{ a: 1 }, failure(/^Line 2 /), failure(/^Line 3 /), { a: 2 }]],
  ["a.jsonl", latin1('{"a":"\xe9"}\n{"a":"\xc3\xa9"}'), [failure(/^Line 1 .*not UTF-8.*--encoding/), { a: "é" }]],
  ["a.txt", latin1("\xcf\xf0\xe8\xe2\xe5\xf2\nok"), [failure(/--encoding/), { text: "ok" }]],
  ["a.txt", Buffer.from("\ufeffa\nb\ud800\nc", "utf16le"), [{ text: "a" }, failure(/not UTF-16/), { text: "c" }]],
  [
    "a.csv",
    "id,text\n1,a,b\n2\n3,c",
    [failure(/^Line 2 .*3 cells/), failure(/^Line 3 .*1 cell,/), { id: "3", text: "c" }],
  ],
  [
    "a.csv",
    'id,text\n1,"a\n2,5" disk\n3,"c"',
    [failure(/^Line 2 .*quote/), { id: "2", text: '5" disk' }, { id: "3", text: "c" }],
  ],
  ["a.csv", 'id,text\n1,"a\n2,b', [failure(/^Line 2 .*--no-quotes/), { id: "2", text: "b" }]],
  ["a.csv", "text\na; b\nc, d", [{ text: "a; b" }, failure(/^Line 3 .*2 cells/)]],
  ["a.tsv", 'id\ttext\n1\t"No," he said', [{ id: "1", text: '"No," he said' }]],
  ["a.jsonl", `{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}\n{}`, [failure(/limit of 64 levels/), {}]],
  ["a.jsonl", `{"a":"${"x".repeat(2 ** 24)}"}\n{}`, [failure(/limit of 16 MB/), {}]],
  ["a.json", `[{"a":"${"x".repeat(2 ** 24)}"},{}]`, [failure(/limit of 16 MB/), {}]],
])("a bad row fails alone: case %#", async (name, content, rows) => {
  expect((await read(name, content)).rows).toEqual(rows);
});

test.each([
  ["a.csv", "a,b;c\n1,2;3\n", /--delimiter/, { delimiter: ";" }, [{ "a,b": "1,2", c: "3" }]],
  ["a.csv", "kind,n\ntext,1\n", /line 1 or on line 2.*--header-line/, { headerLine: 1 }, [{ kind: "text", n: "1" }]],
  ["a", "text\nRain.\n", /--input-format csv/, { inputFormat: "csv" }, [{ text: "Rain." }]],
  ["a.csv", "text,text\n1,2\n", /two columns.*--columns/, { columns: ["a", "b"], headerLine: 1 }, [{ a: "1", b: "2" }]],
])("an ambiguous file names the flag that settles it: case %#", async (name, content, message, flags, rows) => {
  await expect(read(name, content)).rejects.toThrow(message);
  expect((await read(name, content, flags)).rows).toEqual(rows);
});

test("flags overrule what would be found", async () => {
  const rowsOf = async (...args) => (await read(...args)).rows;
  expect(await rowsOf("a.txt", latin1("\x83\x5c\x82\xa0"), { encoding: "shift_jis" })).toEqual([{ text: "ソあ" }]);
  expect(await rowsOf("a.csv", "id,text", { inputFormat: "lines" })).toEqual([{ text: "id,text" }]);
  expect(await rowsOf("a.tsv", '1\t"a"', { columns: ["id", "text"], quotes: false })).toEqual([
    { id: "1", text: '"a"' },
  ]);
  await expect(read("a.txt", "1\ta, b\n", { columns: ["id", "text"] })).rejects.toThrow(/--delimiter/);
  await expect(read("a.jsonl", "{}", { delimiter: ";" })).rejects.toThrow(/--delimiter does not apply/);
});

test("a file that cannot be read says why", async () => {
  await expect(read("a.csv", "PK\x03\x04rest")).rejects.toThrow(/workbook.*as CSV/);
  await expect(read("a.gz", gzipSync(jsonl(ROWS)).subarray(0, -12))).rejects.toThrow(/damaged gzip/);
  await expect(read("a.json", '[{"a":1},\n{"a":')).rejects.toThrow(/row that starts on line 2/);
  await expect(readPath(join(folder, "absent.csv"))).rejects.toThrow(/absent\.csv: there is no such file/);
  for (const name of ["a.csv", "a.json", "a.jsonl", "a"]) expect((await read(name, "")).rows).toEqual([]);
});

test("the usual columns are found, and two that could be meant are refused", () => {
  expect(columnOf({ id: 1, article: "", highlights: "" }, SOURCE)).toBe("article");
  expect(columnOf({ id: 1, article: "", highlights: "" }, REFERENCE)).toBe("highlights");
  expect(columnOf({ text: "", source: "" }, SOURCE)).toBe("source");
  expect(columnOf({ "Review Text": "" }, SOURCE, "review_text")).toBe("Review Text");
  expect(() => columnOf({ text: "", document: "" }, SOURCE)).toThrow(/"text" and "document".*--field/);
  expect(() => columnOf({ body: "" }, SOURCE)).toThrow(/only "body".*--field/);
});

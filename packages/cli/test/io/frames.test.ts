// One table reads alike from every format. The fixtures come from tools/reference/make_frames.py.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { strToU8, unzipSync, zipSync } from "fflate";
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterAll, describe, expect, test } from "vitest";
import writeWorkbook from "write-excel-file/node";
// Built, because Parquet and workbooks are read in a child process.
import { listField } from "../../dist/io/fields.js";
import { readRows } from "../../dist/io/read.js";
import { textOf, textsOf } from "../../dist/io/row-text.js";
import { FORMS, frame } from "./frames.js";

const folder = mkdtempSync(join(tmpdir(), "steerbeam-frames-"));
afterAll(() => rmSync(folder, { recursive: true }));

async function read(path, flags = {}) {
  const [rows, warnings] = [[], []];
  for await (const entry of readRows(path, flags, { warn: (message) => warnings.push(message) })) {
    rows.push(entry.error ?? entry.row);
  }
  return { rows, warnings };
}

function saved(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const COLUMNS = ["id", "source", "reference", "require", "forbid"];
const flagsFor = (form) => (form === "values.json" ? { columns: COLUMNS } : {});

const asCommandsSee = (row) => ({
  id: row.id,
  source: textOf(row, "source"),
  reference: textsOf(row.reference),
  require: listField(row.require, "require"),
  forbid: listField(row.forbid, "forbid"),
});

const asMeant = ({ id, source, reference, require, forbid }) => ({
  id,
  source: source ?? "",
  reference: reference?.length ? reference : [""],
  require: require ?? [],
  forbid: forbid === null ? [] : [`${forbid}`],
});

const FRAMES = JSON.parse(readFileSync(frame("frames.json"), "utf8"));

test.each(FORMS)("random frames that pandas saved as %s hold what Python held", async (form) => {
  for (const [name, rows] of Object.entries(FRAMES)) {
    expect((await read(frame(`${name}.${form}`), flagsFor(form))).rows.map(asCommandsSee)).toEqual(rows.map(asMeant));
  }
});

describe("random frames", () => {
  const letter = fc.constantFrom(..."ab ,;|'\"\\[]{}=<&\t\né€東😀", "NaN", "None", "...");
  const text = fc.string({ unit: letter }).map((rest) => `a${rest}`);
  const texts = (minLength) => fc.array(text, { minLength, maxLength: 3 });
  const row = fc.record({
    source: fc.option(text),
    reference: fc.option(texts(0)),
    require: fc.option(fc.array(texts(1), { maxLength: 2 })),
    forbid: fc.option(fc.integer()),
  });
  const frames = fc.array(row, { minLength: 1 }).map((rows) => rows.map((each, at) => ({ id: `r${at}`, ...each })));

  const repr = (value, between) =>
    Array.isArray(value)
      ? `[${value.map((member) => repr(member, between)).join(between)}]`
      : `'${value.replace(/['\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\t", "\\t")}'`;
  const lists = (rows) => rows.map((each) => COLUMNS.map((name) => each[name]));
  const cells = (rows, between) =>
    [COLUMNS, ...lists(rows)].map((list) => list.map((cell) => (Array.isArray(cell) ? repr(cell, between) : cell)));
  const quoted = (cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const csv = (between) => (rows) =>
    cells(rows, between)
      .map((list) => `${list.map(quoted).join()}\n`)
      .join("");
  const byColumn = (rows) => COLUMNS.map((name) => [name, rows.map((each) => each[name])]);
  const optional = (name, rest) => ({ name, repetition_type: "OPTIONAL", ...rest });
  const string = (name) => optional(name, { type: "BYTE_ARRAY", converted_type: "UTF8" });
  const list = (name) => [
    optional(name, { converted_type: "LIST", num_children: 1 }),
    { name: "list", repetition_type: "REPEATED", num_children: 1 },
  ];
  const schema = [
    { name: "root", num_children: 5 },
    string("id"),
    string("source"),
    [list("reference"), string("element")],
    [list("require"), list("element"), string("element")],
    optional("forbid", { type: "INT32" }),
  ].flat(2);
  const json = (shape) => (rows) => JSON.stringify(shape(rows));

  test.each(
    Object.entries({
      csv: csv(", "),
      "numpy.csv": csv("\n "),
      jsonl: (rows) => rows.map((each) => JSON.stringify(each).replaceAll(":null", ":NaN")).join("\n"),
      "records.json": json((rows) => rows),
      "columns.json": json((rows) => Object.fromEntries(byColumn(rows).map(([name, all]) => [name, { ...all }]))),
      "index.json": json((rows) => ({ ...rows })),
      "split.json": json((rows) => ({ columns: COLUMNS, data: lists(rows) })),
      "table.json": json((data) => ({ schema: { fields: COLUMNS.map((name) => ({ name })) }, data })),
      "values.json": json(lists),
      parquet: (rows) => {
        const columnData = byColumn(rows).map(([name, data]) => ({ name, data }));
        return Buffer.from(parquetWriteBuffer({ columnData, schema, rowGroupSize: 4 }));
      },
      xlsx: (rows) => writeWorkbook(cells(rows, ", ")).toBuffer(),
    }),
  )("come back from %s", async (form, write) => {
    const property = fc.asyncProperty(frames, async (rows) => {
      const found = await read(saved(`random.${form}`, await write(rows)), flagsFor(form));
      expect(found.rows.map(asCommandsSee)).toEqual(rows.map(asMeant));
    });
    // Each of the binary files starts a process.
    await fc.assert(property, { seed: 17, numRuns: /json|csv/.test(form) ? 100 : 8 });
  });
});

test.each(["columns", "index", "split"])("rows keep their order and their labels in orient=%s", async (orient) => {
  const { rows } = await read(frame(`labelled.${orient}.json`));
  expect(rows.map(({ index, note }) => `${index} ${note}`)).toEqual(["e a", "b kept", "x c", "a null"]);
});

test("a table by index may have more rows than a row may have fields", async () => {
  const rows = Array.from({ length: 20_000 }, (_, text) => ({ text }));
  expect((await read(saved("long.json", JSON.stringify({ ...rows })))).rows).toEqual(rows);
});

test("NaN and Infinity are read only outside strings", async () => {
  const { rows } = await read(saved("a.jsonl", '{"a": NaN, "b": "NaN \\" NaN", "c": [-Infinity]}'));
  expect(rows).toEqual([{ a: null, b: 'NaN " NaN', c: ["-Infinity"] }]);
});

test("only cells that a command reads become lists, and prose in brackets stays prose", async () => {
  const { rows } = await read(saved("a.csv", `source,reference,note\n[1],['a'] b,['a']\n['a' 'b'],[sic],\n`));
  expect(rows).toEqual([
    { source: "[1]", reference: "['a'] b", note: "['a']" },
    { source: ["a", "b"], reference: "[sic]", note: "" },
  ]);
});

test("a list that NumPy cut short fails its row", async () => {
  expect((await read(frame("cut.csv"))).rows).toMatchObject([
    { message: expect.stringContaining("cut short") },
    { reference: ["b"] },
  ]);
});

test("what a table leaves in doubt is said", async () => {
  const warned = (pattern) => [expect.stringMatching(pattern)];
  expect((await read(frame("news.csv"))).warnings).toEqual(warned(/"require".*2019.0 is read as 2019/));
  expect(await read(saved("a.csv", "text,require\na,3.0\n"))).toEqual({
    rows: [{ text: "a", require: "3.0" }],
    warnings: warned(/3.0 keeps its/),
  });
  expect((await read(saved("a.csv", "id,text\n1,a\n,\n,\n2,b\n"))).warnings).toEqual(warned(/no value.*line 3/));
  expect((await read(saved("a.csv", "id,text\n1,a\n\n2,b\n,\n"))).warnings).toEqual([]);
});

test("Parquet's decimals, dates and bytes are the values that were saved", async () => {
  const { rows, warnings } = await read(frame("types.parquet"));
  const column = (name) => [name, rows.map((row) => row[name])];
  expect(Object.fromEntries(Object.keys(rows[0]).map(column))).toEqual({
    source: ["Rain fell.", "Zoë left."],
    price: ["12.30", "-0.05"],
    large: ["12345678901234567890.123456789", null],
    day: ["2024-03-01", "1969-12-31"],
    local: ["2024-03-01T12:30:45.123456789", "1969-12-31T23:59:59.500"],
    utc: ["2024-03-01T12:30:45.123456Z", "2024-03-01T12:30:45.000Z"],
    time: ["12:30:00.000", "00:00:01.000005"],
    blob: [btoa("abc"), btoa("\xff\x00\xfe")],
    ratio: [null, "-Infinity"],
    prices: [["1.10", null], []],
    sale: [{ on: "2020-02-29", at: "3.00" }, null],
    rates: [{ a: "0.50" }, {}],
  });
  expect(warnings).toEqual([expect.stringMatching(/"blob".*Base64/)]);
  expect((await read(frame("types.old.parquet"))).rows).toEqual([
    { price: "12.30", local: "2024-03-01T12:30:45.123456789Z" },
    { price: "-0.05", local: "1969-12-31T23:59:59.500Z" },
  ]);
  expect((await read(frame("latin.parquet"))).rows).toMatchObject([{ source: "Rain." }, { code: "INVALID_ENCODING" }]);
});

test("a workbook's header is found under a title, from a file or a stream, and other sheets are mentioned", async () => {
  const rows = [
    {
      id: "1",
      article: " Rain fell. ",
      Day: "2024-03-01",
      At: "2024-03-01 12:30:01",
      Share: "1.1",
      Done: "True",
      Sum: "=> 1 < 2",
    },
  ];
  const warnings = [/formulas.*as text: 1/, /first sheet.*"News"/, /header on row 3/].map((each) =>
    expect.stringMatching(each),
  );
  expect(await read(frame("report.xlsx"))).toEqual({ rows, warnings });
  expect((await read(saved("packed", gzipSync(readFileSync(frame("report.xlsx")))), { headerLine: 3 })).rows).toEqual(
    rows,
  );
  await expect(read(frame("report.xlsx"), { delimiter: ";" })).rejects.toThrow(/--delimiter does not apply/);
});

describe("a file that would take gigabytes or never end is refused:", () => {
  const refusal = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });
  const stopped = refusal("INVALID_INPUT", /damaged, or needs far more time or memory/);

  test("a Parquet bomb", async () => {
    await expect(read(frame("bomb.parquet"))).rejects.toEqual(refusal("INPUT_TOO_LARGE", /limit of 64 MB/));
  });

  test("a Parquet page with a run of two billion values", async () => {
    const bytes = readFileSync(frame("plain.parquet"));
    // The last page's levels are two packed runs. A run's header is a varint.
    const levels = bytes.indexOf(Buffer.from([3, 2, 3, 0x1f]));
    expect(levels).toBeGreaterThan(0);
    bytes.set([0xfe, 0xff, 0xff, 0xff, 0x0f], levels);
    await expect(read(saved("run.parquet", bytes))).rejects.toEqual(stopped);
  });

  test("a zip bomb", async () => {
    const parts = unzipSync(readFileSync(frame("news.xlsx")));
    const bomb = zipSync({ ...parts, "xl/worksheets/sheet1.xml": strToU8(" ".repeat(65 * 2 ** 20)) }, { level: 1 });
    await expect(read(saved("bomb.xlsx", bomb))).rejects.toEqual(refusal("INPUT_TOO_LARGE", /limit of 64 MB/));
  });

  test("a sheet with one cell in its far corner", async () => {
    await expect(read(frame("sparse.xlsx"))).rejects.toEqual(stopped);
  });

  test("a gzip bomb", async () => {
    const bomb = Buffer.concat(Array(1000).fill(gzipSync("a".repeat(2 ** 24))));
    await expect(read(saved("bomb.txt.gz", bomb))).rejects.toEqual(refusal("INPUT_TOO_LARGE", /limit of 64 MB/));
  });
});

test("a workbook's time of day has no date", async () => {
  const times = [9.5 / 24, 0].map((value) => [{ value, type: Number, format: "hh:mm:ss" }]);
  const { rows } = await read(saved("times.xlsx", await writeWorkbook([[{ value: "at" }], ...times]).toBuffer()));
  expect(rows).toEqual([{ at: "09:30:00" }, { at: "00:00:00" }]);
});

import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { listField } from "../../src/io/fields.js";
import { openOutput } from "../../src/io/output.js";
import { readRows as readJsonl } from "../../src/io/read.js";

const folder = mkdtempSync(join(tmpdir(), "steerbeam-io-"));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;
function file(content) {
  const path = join(folder, `${files++}.jsonl`);
  writeFileSync(path, content);
  return path;
}

async function read(path) {
  const entries = [];
  for await (const entry of readJsonl(path)) entries.push([entry.line, entry.row ?? entry.error.code]);
  return entries;
}

describe("readJsonl", () => {
  // U+0A05 beside U+0100 holds the bytes of a UTF-16 line break, across two code units.
  const rows = [{ a: "Zoë 😀 \u0100\u0a05\u0100 \u2028" }, { a: "é😀".repeat(40_000) }, { a: 3 }];
  const [first, long, last] = rows.map((row) => JSON.stringify(row));
  const text = `${first}\r\n \r\n${long}\n${last}`;

  test.each([
    ["UTF-8", Buffer.from(text)],
    ["UTF-8 with a mark", Buffer.from(`\ufeff${text}\n`)],
    ["UTF-16LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${text}\r\n`, "utf16le").swap16()],
  ])("reads %s", async (_, bytes) => {
    expect(await read(file(bytes))).toEqual([1, 3, 4].map((line, index) => [line, rows[index]]));
  });

  test("a bad line fails alone", async () => {
    expect(await read(file(Buffer.from('{"a":"caf\xe9"}\n{"a":\n[1]\nnull\n{"a":1}\n', "latin1")))).toEqual([
      [1, "INVALID_ENCODING"],
      [2, "INVALID_ROW"],
      [3, "INVALID_ROW"],
      [4, "INVALID_ROW"],
      [5, { a: 1 }],
    ]);
  });

  test("UTF-16 that is unmarked or cut short is not misread", async () => {
    expect(await read(file(Buffer.from("{}", "utf16le")))).toEqual([[1, "INVALID_ENCODING"]]);
    expect(await read(file(Buffer.from("\ufeff{} ", "utf16le").subarray(0, -1)))).toEqual([[1, "INVALID_ENCODING"]]);
  });

  test("an empty file has no rows, and a missing one is named", async () => {
    expect(await read(file(""))).toEqual([]);
    await expect(read(join(folder, "absent.jsonl"))).rejects.toThrow(/absent\.jsonl: there is no such file/);
    await expect(read(folder)).rejects.toThrow(/it is a folder/);
  });
});

describe("openOutput", () => {
  test("replaces a file only when told to", async () => {
    const path = file("old");
    await expect(openOutput(path, { inputs: [] })).rejects.toMatchObject({ code: "OUTPUT_EXISTS" });
    expect(readFileSync(path, "utf8")).toBe("old");
    const output = await openOutput(path, { inputs: [], overwrite: true });
    const lines = Array.from({ length: 50 }, (_, index) => String(index).repeat(20_000));
    for (const line of lines) await output.write(line);
    await output.close();
    expect(readFileSync(path, "utf8")).toBe(`${lines.join("\n")}\n`);
  });

  test("never replaces an input, under any name", async () => {
    const path = file("input");
    symlinkSync(path, `${path}.link`);
    await expect(openOutput(`${path}.link`, { inputs: [path], overwrite: true })).rejects.toThrow(/also an input/);
    expect(readFileSync(path, "utf8")).toBe("input");
  });

  test("names a path that it cannot write", async () => {
    await expect(openOutput(join(folder, "no/out"), { inputs: [] })).rejects.toThrow(/Cannot write .*no\/out/);
  });
});

test("listField takes arrays, JSON and bars", () => {
  expect(listField(["a", ["b"]], "require")).toEqual(["a", ["b"]]);
  expect(listField(' ["a|b", ["c", "d"]]', "require")).toEqual(["a|b", ["c", "d"]]);
  expect(listField("[sic] | b c", "require")).toEqual(["[sic]", "b c"]);
  expect([undefined, null, " "].map((value) => listField(value, "require"))).toEqual([[], [], []]);
  for (const value of [3, {}, '["a", "b"', "['a', 'b']"])
    expect(() => listField(value, "require")).toThrow(/"require"/);
});

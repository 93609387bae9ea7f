import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, describe, expect, test } from "vitest";
import { listField } from "../../src/io/fields.js";
import { mapInOrder } from "../../src/io/in-order.js";
import { openOutput } from "../../src/io/output.js";
import { openWriter, outputFormatOf } from "../../src/io/write.js";
import { progressLine } from "../../src/progress.js";

const folder = mkdtempSync(join(tmpdir(), "steerbeam-io-"));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;
function file(content) {
  const path = join(folder, `${files++}.jsonl`);
  writeFileSync(path, content);
  return path;
}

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

  test("never adds a text to a folder that is read", async () => {
    await expect(openOutput(join(folder, "new.txt"), { inputs: [folder] })).rejects.toThrow(/among the texts/);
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
  for (const value of [{}, '["a", "b"', "['a', 'b'"]) expect(() => listField(value, "require")).toThrow(/"require"/);
});

test.each([
  [2019, ["2019"]],
  [
    [2019, null, ["a", 1.5]],
    ["2019", ["a", "1.5"]],
  ],
  ["['a', \"it's\", None, nan, 7]", ["a", "it's", "7"]],
  ["['a' 'b'\n 'c']", ["a", "b", "c"]],
  ["('a', 'b')", ["a", "b"]],
  ["[np.str_('a'), np.int64(3)]", ["a", "3"]],
  ["[array(['a', 'b'], dtype='<U1') list(['c'])]", [["a", "b"], ["c"]]],
  [String.raw`['\xa0\u200b\U0001f600\n\\n\'"']`, ["\u00a0\u200b😀\n\\n'\""]],
  ["['a', '...', 'b']", ["a", "...", "b"]],
  ["('Yes') | [...]", ["('Yes')", "[...]"]],
  ["[1]", [1]],
])("listField reads %j", (value, list) => {
  expect(listField(value, "require")).toEqual(list);
});

describe("openWriter", () => {
  async function written(name, rows) {
    const output = join(folder, name);
    const writer = await openWriter({ output }, { inputs: [], text: (row) => row.text });
    for (const row of rows) await writer.write(row);
    await writer.close();
    return readFileSync(output, "utf8");
  }
  const failed = { id: 1, error: { code: "X", message: "y" } };

  test("CSV loses no field, whatever the first row has", async () => {
    const rows = [failed, { id: 2, text: 'a, "b"\nc ', list: ["d"] }, { id: 3, text: "é", late: 4 }];
    expect(parse(await written("all.csv", rows), { bom: true })).toEqual([
      ["id", "text", "list", "error", "otherFields"],
      ["1", "", "", '{"code":"X","message":"y"}', ""],
      ["2", 'a, "b"\nc ', '["d"]', "", ""],
      ["3", "é", "", "", '{"late":4}'],
    ]);
  });

  test("in CSV a formula stays text, and a number a number", async () => {
    const formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"];
    const rows = [...formulas, -1.5, "-7", "a;=1"].map((text) => ({ "=text": text }));
    const csv = await written("formulas.csv", rows);
    const cells = parse(csv, { bom: true }).map(([cell]) => cell);
    expect(cells).toEqual([...["=text", ...formulas].map((text) => `'${text}`), "-1.5", "-7", "a;=1"]);
    expect(csv).toContain('"a;=1"');
  });

  test("plain text keeps a line for each row", async () => {
    expect(await written("lines.txt", [{ text: "a \r\n b" }, failed, { text: "c" }])).toBe("a b\n\nc\n");
  });

  test("a name that promises another format is refused", () => {
    for (const flags of [{ output: "a.parquet" }, { output: "a.csv", json: true }, { output: "a.jsonl.gz" }]) {
      expect(() => outputFormatOf(flags)).toThrow(expect.objectContaining({ code: "CONFLICTING_OPTIONS" }));
    }
  });
});

test("mapInOrder keeps the order and its bound, and gives what came before a failure", async () => {
  let read = 0;
  function* items() {
    while (read < 30) yield read++;
    throw new Error("cut short");
  }
  const slowly = (item) => new Promise((resolve) => setTimeout(resolve, (item * 7) % 5, item));
  const results = [];
  const all = async () => {
    for await (const result of mapInOrder(items(), slowly, () => 4)) {
      expect(read - results.length).toBeLessThanOrEqual(4);
      results.push(result);
    }
  };
  await expect(all()).rejects.toThrow("cut short");
  expect(results).toEqual([...Array(30).keys()]);
});

test("the progress line has the rate and the time left", () => {
  expect(progressLine({ rows: 2500, failed: 2 }, 10_000, 0.5)).toBe(
    "■■■■■■·················· 2,500 of 10,000 rows, 2.0 s a row, 4 h 10 min left, 2 failed",
  );
  expect(progressLine({ rows: 40, failed: 0 }, undefined, 25)).toBe("40 rows, 25 rows/s");
});

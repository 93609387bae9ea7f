// --schema, --pattern and --choice, as a user runs them.
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "../datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const generate = (...flags) => shop.run(["generate", "--model", fixtureModel("bart"), "--threads", "1", ...flags]);
const rowsOf = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const DIGIT = { type: "integer", minimum: 1, maximum: 5 };

test("a schema is read from a file as an editor saves it, or inline", async () => {
  shop.write("digit.json", Buffer.from(`\ufeff${JSON.stringify(DIGIT, null, 2).replaceAll("\n", "\r\n")}`, "utf16le"));
  const [fromFile, inline] = await Promise.all(
    ["digit.json", JSON.stringify(DIGIT)].map((schema) => generate("rain", "--json", "--schema", schema)),
  );
  expect([1, 2, 3, 4, 5], fromFile.stderr).toContain(rowsOf(fromFile)[0].value);
  expect(inline.stdout).toBe(fromFile.stdout);
});

test.each([
  ["missing.json", "missing.json"],
  ['{"type": ', "--schema must be a JSON Schema"],
  ['{"type": "array", "contains": true}', '"contains" at "#"'],
])("--schema %s is refused", async (schema, message) => {
  const { status, stderr } = await generate("rain", "--schema", schema);
  expect([status > 0, stderr]).toEqual([true, expect.stringContaining(message)]);
});

test("each row may have its own shape, and one that is refused fails alone", async () => {
  const rows = [
    { source: "a", s: { $ref: "https://example.com/a.json" } },
    { source: "b", s: JSON.stringify(DIGIT), value: "mine" },
    { source: "c", p: "[a-e]{3}", value: "mine" },
    { source: "d", c: "the sea | rain" },
  ];
  shop.write("rows.jsonl", jsonLines(rows.map((row) => ({ s: null, p: null, c: null, ...row }))));
  const maps = ["schema=s", "pattern=p", "choice=c"].flatMap((entry) => ["--map", entry]);
  const [refused, digit, letters, chosen] = rowsOf(await generate("--input", "rows.jsonl", "--json", ...maps));
  expect(refused.error.code).toBe("UNSUPPORTED_SCHEMA");
  expect(digit).toMatchObject({ value: Number(digit.text), inputValue: "mine" });
  expect(letters).toMatchObject({ text: expect.stringMatching(/^[a-e]{3}$/), value: "mine" });
  expect(chosen.choices.map(({ text }) => text).sort()).toEqual(["rain", "the sea"]);
});

test("{schema} in a template is the schema, unless the row has such a field", async () => {
  const flags = ["--json", "--schema", JSON.stringify(DIGIT), "--input", "shown.jsonl"];
  shop.write(
    "shown.jsonl",
    jsonLines([
      { source: "rain", own: JSON.stringify(DIGIT) },
      { source: "rain", schema: "sea", own: "sea" },
    ]),
  );
  const runs = await Promise.all(
    ["{schema} {source}", "{own} {source}", "{source}"].map((template) => generate(...flags, "--template", template)),
  );
  const [shown, same, other] = runs.map((run) => rowsOf(run).map(({ logProb }) => logProb));
  expect(shown).toEqual(same);
  expect(shown[0]).not.toBe(other[0]);
});

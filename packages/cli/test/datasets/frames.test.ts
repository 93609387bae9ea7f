// One pandas frame, through the commands, from every format.
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FORMS, frame } from "../io/frames.js";
import { fixtureModel, jsonLines, Workshop } from "./support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const GENERATE = ["generate", "--model", fixtureModel("bart"), "--threads", "1", "--max-new-tokens", "12"];
const LONG = "the old ferry left the harbour at noon with nobody on its deck";
const rowsOf = (text) => text.trim().split("\n").map(JSON.parse);

/** The frame as one would type it, with nothing that needs interpreting. */
const TYPED = [
  {
    source: "Rain fell.",
    candidate: "the cat sat down",
    references: ["the cat sat down", "a dog ran off"],
    require: ["2019"],
    forbid: ["rain", "it's"],
  },
  { source: "", candidate: "rain fell on the town", references: [""], require: [] },
  { source: 'Zoë\'s "boat" left.', candidate: "", references: ["none"], require: [] },
  {
    source: "It opened, at last.\nAll came.",
    candidate: "it's the old ferry again",
    references: ["it's the old ferry again", LONG],
    require: ["7"],
    forbid: ["sun"],
  },
];

async function resultsOf(...input) {
  const [generated, scored] = await Promise.all([
    shop.run([...GENERATE, "--json", "--input", ...input]),
    shop.run(["score", "--metrics", "rouge,bleu,chrf,coverage", "--json", "--input", ...input]),
  ]);
  const outputs = rowsOf(generated.stdout).map(({ id, text, constraints, error }) => [
    id,
    text,
    constraints,
    error?.code,
  ]);
  return { outputs, scores: JSON.parse(scored.stdout) };
}

let expected = {};
beforeAll(async () => {
  shop.write("typed.jsonl", jsonLines(TYPED));
  expected = await resultsOf("typed.jsonl");
  expect(expected.scores).toMatchObject({ count: 4, failed: 0, rouge1: { f1: 0.5 }, coverage: { total: 2 } });
  expect(JSON.stringify(expected.scores)).toContain("EMPTY_REFERENCE");
  expect(expected.outputs[0][2]).toMatchObject([{ phrase: "2019", met: true }]);
});

test.each(FORMS)("it generates and scores alike from %s", async (form) => {
  const flags = form === "values.json" ? ["--columns", "source,candidate,reference,require,forbid,note"] : [];
  expect(await resultsOf(frame(`news.${form}`), ...flags)).toEqual(expected);
});

const score = async (input, metric) =>
  JSON.parse((await shop.run(["score", "--input", "-", "--metrics", metric, "--json"], { input })).stdout);

test.each([", ", " "])("a cell with Python's list, parted by %j, is two references", async (between) => {
  const input = `candidate,reference\nthe cat sat down,"['the cat sat down'${between}'a dog ran off']"\n`;
  expect((await score(input, "bleu")).bleu.score).toBeCloseTo(100, 9);
});

test("numbers are scored as text, and an output that looks like a list stays text", async () => {
  expect((await score('{"candidate": 2019, "reference": 2019}', "rouge")).rouge1.f1).toBe(1);
  expect((await score("text,reference\n['a'],a\n", "rouge")).rouge1.f1).toBe(1);
});

test("a failed row is still one after pandas has saved it again", async () => {
  const csv = `text,reference,error\na,a,\n,b,"{'code': 'EMPTY_SOURCE', 'message': 'Empty.'}"\n`;
  const rows = [
    { text: "a", reference: "a", error: null },
    { text: null, reference: "b", error: { code: "EMPTY_SOURCE" } },
  ];
  for (const input of [csv, jsonLines(rows)])
    expect(await score(input, "rouge")).toMatchObject({ count: 1, failed: 1 });
});

test("a failed row keeps its own columns, under the names that they have in other rows", async () => {
  const own = {
    tokens: "t",
    logProb: "l",
    finish: "f",
    constraints: "c",
    sentences: "s",
    truncated: "u",
    warnings: "w",
    note: "n",
  };
  shop.write("own.jsonl", jsonLines(["", "Rain."].map((text) => ({ text, ...own }))));
  await shop.run([...GENERATE, "--input", "own.jsonl", "--output", "own.csv"]);
  const [failed, good] = parse(shop.read("own.csv"), { bom: true, columns: true });
  const carried = Object.entries(good).filter(([name]) => /^(input|note)/.test(name));
  expect(carried.map(([, value]) => value)).toEqual(Object.values(own));
  expect(failed).toMatchObject({ ...Object.fromEntries(carried), text: "", source: "", otherFields: "" });
  expect(failed.error).toContain("EMPTY_SOURCE");
});

test("a command ends when it abandons a Parquet file midway", async () => {
  const { status } = await shop.run([...GENERATE, "--input", frame("news.parquet"), "--model", "./absent"]);
  expect(status).toBe(1);
});

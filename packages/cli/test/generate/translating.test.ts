// --to, from a file of strings to its scores: alone, resumed and through a queue.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fixtureModel, hasRedis, jsonLines, Workshop } from "../datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const SLOW = { timeout: 120_000 };
const LOADED = ["--model", fixtureModel("marian"), "--glossary", "terms.csv"];
const RUN = [
  "generate",
  ...LOADED,
  "--input",
  "in.jsonl",
  "--from",
  "en",
  "--to",
  "de",
  "--map",
  "glossary=terms",
  "--protect",
  "ACME",
  "--max-new-tokens",
  "24",
];
const ROWS = [
  { source: "The boats left.\nIt rained on ACME.", terms: null },
  { source: "A boat at sea.", terms: { boat: "ship", sea: ["water"] } },
  { source: "{n, plural, other {boats}}", terms: null },
];
let local = "";

beforeAll(async () => {
  shop.write("in.jsonl", jsonLines(ROWS));
  shop.write("terms.csv", "en,fr,de\nboat,bateau,ferry\n");
  await shop.run([...RUN, "--threads", "1", "--output", "out.jsonl"]);
  local = shop.read("out.jsonl");
}, SLOW.timeout);

test("each row has its terms, the file's or its own, and a bad row fails alone", () => {
  expect(local.trim().split("\n").map(JSON.parse)).toMatchObject([
    { text: expect.stringMatching(/^.*[Ff]erry.*\n.*ACME.*$/), constraints: [{ phrase: "ferry", met: true }] },
    {
      constraints: [
        { phrase: "ship", met: true },
        { phrase: "water", met: true },
      ],
    },
    { error: { code: "UNSUPPORTED_MESSAGE" } },
  ]);
});

test("a run resumes only into the same language", SLOW, async () => {
  const resume = (...flags) => shop.run([...RUN, ...flags, "--threads", "1", "--output", "out.jsonl", "--resume"]);
  expect((await resume("--to", "fr")).stderr).toMatch(/--to has changed/);
  await resume();
  expect(readFileSync(shop.path("out.jsonl"), "utf8")).toBe(local);
});

test.skipIf(!hasRedis)("a worker takes the language from the job, and gives the same rows", SLOW, async () => {
  const { url } = await shop.redis();
  await shop.worker(url, LOADED);
  expect((await shop.run([...RUN, "--json", "--queue", url])).stdout).toBe(local);
});

test("score counts a glossary's terms in any system's output", SLOW, async () => {
  const rows = [{ source: "Two boats and a boat, {boat}.", candidate: "Autoferrys", reference: "x" }];
  shop.write("theirs.jsonl", jsonLines(rows));
  const coverage = async (...flags) =>
    JSON.parse(
      (
        await shop.run([
          "score",
          "--input",
          "theirs.jsonl",
          "--glossary",
          "terms.csv",
          "--from",
          "en",
          "--to",
          "de",
          "--json",
          ...flags,
        ])
      ).stdout,
    ).coverage;
  expect(await coverage()).toMatchObject({ met: 0, total: 1 });
  expect(await coverage("--match", "inflected")).toMatchObject({ met: 1, total: 2 });
});

test("a template's one field is the text, and several are refused", SLOW, async () => {
  shop.write("en.jsonl", jsonLines([{ en: "One.\nTwo.", note: "x" }]));
  const run = (template) =>
    shop.run([
      "generate",
      "--model",
      fixtureModel("marian"),
      "--input",
      "en.jsonl",
      "--to",
      "de",
      "--max-new-tokens",
      "4",
      "--json",
      "--template",
      template,
    ]);
  expect(JSON.parse((await run("Say\nthis: {en}")).stdout).text.split("\n")).toHaveLength(2);
  expect(await run("{note}: {en}")).toMatchObject({ status: 2, stderr: expect.stringContaining("several fields") });
});

import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "./support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const GENERATE = ["generate", "--model", fixtureModel("bart"), "--threads", "1", "--max-new-tokens", "8"];
const MRED = fileURLToPath(
  new URL("../../../../../shared/data/mred/val_longest_sent-ctrl.head20.csv", import.meta.url),
);

test("a spreadsheet's export is generated and scored as the clean rows are", async () => {
  const rows = [
    { source: "Rain fell; boats stayed.", reference: "the boat", require: ["boat"] },
    { source: "", reference: "none" },
    { source: "Zoë left.", reference: "a b" },
  ];
  shop.write("clean.jsonl", jsonLines(rows));
  const sheet =
    'News;;\r\nArticle; Highlights;REQUIRE\r\n"Rain fell; boats stayed.";the boat;boat\r\n;none;\r\nZoë left.;a b;';
  shop.write("sheet.csv", Buffer.from(sheet, "latin1"));
  const both = async (input, output) => {
    const { stderr } = await shop.run([...GENERATE, "--input", input, "--output", output]);
    const scored = await shop.run(["score", "--input", output, "--metrics", "chrf", "--json"]);
    return { stderr: stderr + scored.stderr, scores: JSON.parse(scored.stdout) };
  };
  const [clean, saved] = await Promise.all([both("clean.jsonl", "out.jsonl"), both("sheet.csv", "out.csv")]);
  expect(saved.scores).toEqual(clean.scores);
  expect(saved.scores.chrf.score).toBeGreaterThan(0);
  expect(saved.stderr).toMatch(/line 4: The source is empty.*1 of 3 rows failed.*Line 3 of out.csv had failed/s);
});

test("a file that lacks the source's column is refused before any model loads", async () => {
  shop.write("other.csv", "body,gold\nRain.,Wet.\n");
  expect(await shop.run([...GENERATE, "--model", "no/such-model", "--input", "other.csv"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/only "body", "gold".*--field.*--columns/),
  });
});

test("a mistake in the flags ends the run, even behind a bad first row", async () => {
  const result = await shop.run([...GENERATE, "--input", "-", "--top-p", "0.5"], { input: "\nRain.\nSun.\n" });
  expect(result).toMatchObject({ status: 2, stdout: "\n", stderr: expect.stringContaining("error: --top-p acts") });
});

test("score reads any two columns", async () => {
  const args = [
    "score",
    "--input",
    "-",
    "--field",
    "Our text",
    "--reference-field",
    "gold",
    "--metrics",
    "rouge",
    "--json",
  ];
  const { stdout } = await shop.run(args, { input: "our_text;text;Gold;summary\na b;x;a b c d;y\n" });
  expect(JSON.parse(stdout).rouge1).toMatchObject({ precision: 1, recall: 0.5 });
});

test("in a table, and only there, a reference that is a JSON array is several", async () => {
  const recallOf = async (input) => {
    const { stdout } = await shop.run(["score", "--input", "-", "--metrics", "rouge", "--json"], { input });
    return JSON.parse(stdout).rouge1.recall;
  };
  expect(await recallOf('text,reference\na b,"[""a b"",""c d""]"\n')).toBe(1);
  expect(await recallOf(jsonLines([{ text: "a b", reference: '["a b","c d"]' }]))).toBe(0.5);
});

test("results are not appended to the file that is being read", async () => {
  shop.write("own.txt", "Rain.\n");
  const result = await shop.run([...GENERATE, "--input", "own.txt"], { shell: '"$@" >> own.txt' });
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("Standard output is also an input") });
  expect(shop.read("own.txt")).toBe("Rain.\n");
});

test("a text on standard input is not replaced by its result", async () => {
  shop.write("piped.txt", "Rain.\n");
  for (const command of [GENERATE, ["extract"]]) {
    const result = await shop.run([...command, "--output", "piped.txt", "--overwrite"], { shell: '"$@" < piped.txt' });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("piped.txt is also an input") });
  }
  expect(shop.read("piped.txt")).toBe("Rain.\n");
});

test("MReD's own CSV runs as it is", async ({ skip }) => {
  skip(!existsSync(MRED), "the MReD sample is not here");
  const { status, stdout } = await shop.run([...GENERATE, "--input", MRED, "--json"]);
  const rows = stdout.trim().split("\n").map(JSON.parse);
  expect([status, rows.length]).toEqual([0, 20]);
  expect(rows[0]).toMatchObject({ source: expect.stringMatching(/^abstract \| /), summary: expect.any(String) });
});

import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";

const CLI = fileURLToPath(new URL("../../dist/index.js", import.meta.url));
const model = (name) => fileURLToPath(new URL(`../../../decoding/test/fixtures/models/${name}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "steerbeam-extract-"));
afterAll(() => rmSync(folder, { recursive: true }));

function run(args, input = "") {
  const options = { cwd: folder, env: { ...process.env, STEERBEAM_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "1" } };
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args, "--threads", "1"], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}
const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const rowsOf = (text) => text.trim().split("\n").map(JSON.parse);

/** The reference has whichever of the two years is not the answer. */
const rows = Array.from({ length: 300 }, (_, index) => {
  const years = [String(1700 + index), String(2099 - (index % 90))];
  const reference = years[index % 2];
  return { source: `it ran from ${years[0]} up to ${years[1]}.`, answer: years[1 - (index % 2)], reference };
});
writeFileSync(join(folder, "rows.jsonl"), jsonl(rows));
const TRAIN = [
  "train",
  "extractor",
  "--input",
  "rows.jsonl",
  "--model",
  model("bert-base"),
  "--context-field",
  "answer",
];

test("an extractor is trained on the references' entities, and then serves extract and generate", async () => {
  const flags = ["--entity-model", model("bert-ner"), "--cut-off", "count", "--epochs", "20", "--output", "years"];
  const trained = await run([...TRAIN, ...flags, "--json"]);
  expect(JSON.parse(trained.stdout)).toMatchObject({
    rows: { training: 270, validation: 30 },
    cutOff: { maxPhrases: 1 },
    validation: { precision: 1, recall: 1, f1: 1 },
  });

  const row = { id: "a", source: "it ran from 1801 up to 2050.", answer: "2050", phrases: "mine" };
  const [one, many, generated, other] = await Promise.all([
    run(["extract", row.source, "--extractor", "years", "--context", "1801"]),
    run(
      ["extract", "--input", "-", "--extractor", "years", "--json"],
      jsonl([row, { source: "no answer" }, { ...row, id: "" }]),
    ),
    run(
      ["generate", "--model", model("bart"), "--input", "-", "--extract", "years", "--json"],
      jsonl([row, { ...row, answer: 1801 }]),
    ),
    run(["extract", "text", "--extractor", "years", "--model", model("bert")]),
  ]);
  expect(one.stdout).toBe("2050\n");
  expect(many.status).toBe(1);
  expect(rowsOf(many.stdout)).toEqual([
    {
      ...row,
      phrases: ["1801"],
      inputPhrases: "mine",
      matches: [{ text: "1801", start: 12, end: 16, score: expect.any(Number) }],
    },
    {
      id: 2,
      source: "no answer",
      error: { code: "MISSING_FIELD", message: expect.stringContaining('no field "answer"') },
    },
    expect.objectContaining({ id: 3, phrases: ["1801"] }),
  ]);
  expect(rowsOf(generated.stdout).map(({ constraints }) => constraints)).toMatchObject([
    [{ phrase: "1801", met: true }],
    [{ phrase: "2050", met: true }],
  ]);
  expect(other).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/years was trained on .* has other weights/),
  });
});

test("training refuses bad rows and settings, and writes nothing", async () => {
  const [field, epochs, input] = await Promise.all([
    run([...TRAIN, "--phrases-field", "gold", "--output", "none"]),
    run([...TRAIN, "--epochs", "0", "--output", "none"]),
    run([...TRAIN, "--output", "rows.jsonl", "--overwrite"]),
  ]);
  expect(field.stderr).toMatch(/rows.jsonl, line 1: The row has no field "gold"/);
  expect(epochs).toMatchObject({ status: 2, stderr: expect.stringContaining("--epochs must be") });
  expect(input.stderr).toContain("is also an input");
  expect(existsSync(join(folder, "none"))).toBe(false);
  expect(readFileSync(join(folder, "rows.jsonl"), "utf8")).toBe(jsonl(rows));
});

test("a column that no row has stops extract before any model loads", async () => {
  const { stdout, stderr } = await run(["extract", "--input", "rows.jsonl", "--field", "sentence"]);
  expect(stdout).toBe("");
  expect(stderr).toMatch(/^error: The row has no field "sentence".*\n$/);
});

test("score lists the phrases that each output missed", async () => {
  const row = { source: "Ann met Bo.", text: "Who met Bo?", phrases: ["Ann", "Bo", "Cy"] };
  const flags = ["--input", "-", "--metrics", "fulfilment", "--per-item", "items.jsonl", "--json"];
  const { stdout } = await run(["score", ...flags], jsonl([row]));
  expect(JSON.parse(stdout).fulfilment).toMatchObject({
    availability: 2 / 3,
    fulfilment: 1 / 3,
    fulfilmentOfAvailable: 0.5,
  });
  expect(rowsOf(readFileSync(join(folder, "items.jsonl"), "utf8"))[0].fulfilment.missed).toEqual([
    { phrase: "Ann", available: true },
    { phrase: "Cy", available: false },
  ]);
});

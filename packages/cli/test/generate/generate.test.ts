import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";

const CLI = fileURLToPath(new URL("../../dist/index.js", import.meta.url));
const model = (name) => fileURLToPath(new URL(`../../../decoding/test/fixtures/models/${name}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "steerbeam-generate-"));
afterAll(() => rmSync(folder, { recursive: true }));

function generate(args, input = "") {
  const options = { cwd: folder, env: { ...process.env, STEERBEAM_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "1" } };
  return new Promise((resolve) => {
    const argv = [CLI, "generate", "--model", model("bart"), "--threads", "1", ...args];
    const child = execFile(process.execPath, argv, options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}
const rowsOf = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("one text gives the new text alone, from an argument or a pipe", async () => {
  const flags = ["--require", "boat | ship", "--max-new-tokens", "12"];
  const [argument, piped, json] = await Promise.all([
    generate(["The ferry left.", ...flags]),
    generate(flags, "The ferry left.\n"),
    generate(["The ferry left.", ...flags, "--json"]),
  ]);
  const [row] = rowsOf(json.stdout);
  expect([argument.stdout, piped.stdout]).toEqual([`${row.text}\n`, `${row.text}\n`]);
  expect(row).toMatchObject({
    id: 1,
    tokens: expect.any(Number),
    logProb: expect.any(Number),
    finish: expect.stringMatching(/eos|length/),
    truncated: false,
    constraints: [{ phrase: ["boat", "ship"], met: true }],
    sentences: [],
  });
  expect(row.text.slice(row.constraints[0].start, row.constraints[0].end)).toMatch(/^(boat|ship)$/);
});

test("rows keep their order and fields, override the flags, and fail alone", async () => {
  const lines = [
    { id: "a", source: "Rain fell.", reference: "kept" },
    { text: "Boats stay in.", require: "dog | cat", tokens: 5, seed: "oak" },
    "{broken",
    { source: " " },
    { source: "Noon.", require: [] },
    { source: "Noon.", require: [""] },
  ];
  writeFileSync(
    join(folder, "in.jsonl"),
    lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n"),
  );
  const { status, stderr } = await generate(["--input", "in.jsonl", "--output", "out.jsonl", "--require", "boat"]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/error: line 4: The source is empty.*3 of 6 rows failed/s);
  expect(rowsOf(readFileSync(join(folder, "out.jsonl"), "utf8"))).toMatchObject([
    { id: "a", reference: "kept", require: ["boat"], constraints: [{ phrase: "boat", met: true }] },
    {
      id: 2,
      source: "Boats stay in.",
      inputTokens: 5,
      inputSeed: "oak",
      constraints: [
        { phrase: "dog", met: true },
        { phrase: "cat", met: true },
      ],
    },
    { id: 3, error: { message: expect.stringContaining("JSON") } },
    { id: 4, error: { code: "EMPTY_SOURCE" } },
    { id: 5, constraints: [] },
    { id: 6, error: { code: "INVALID_OPTION" } },
  ]);
});

test("a template and a map read any field", async () => {
  const row = JSON.stringify({ body: "Rain {fell}.", topic: "sky", terms: ["cloud"] });
  const flags = [
    "--input",
    "-",
    "--json",
    "--field",
    "body",
    "--template",
    "{{{topic}}}: {source}",
    "--map",
    "require=terms",
  ];
  const [mapped, direct] = await Promise.all([
    generate(flags, row),
    generate(["{sky}: Rain {fell}.", "--require", "cloud", "--json"]),
  ]);
  const [{ text, logProb }] = rowsOf(direct.stdout);
  expect(rowsOf(mapped.stdout)).toMatchObject([{ text, logProb }]);
});

test.each([
  [["x", "--model", "no/such-model"], 1, /no\/such-model/],
  [["x", "--model", model("bert")], 1, /bert/],
  [
    ["x", "--guide", model("distilbert"), "--structure", "nope"],
    2,
    /no label "nope". Write the plan with its labels: \w+ \| \w/,
  ],
  [["x", "--structure", "a | b"], 2, /--structure needs a classifier. Name one with --guide/],
  [[""], 2, /The source is empty/],
  [["x", "--top-p", "0.5"], 2, /--top-p acts only on sampling. Add --sample/],
  [["x", "--no-repeat-ngram", "1.5"], 2, /--no-repeat-ngram must be a whole number/],
  [["x", "--beams", "many"], 2, /--beams.*must be a number/],
  [["x", "--require", "`beams`", "--forbid", "`beams`"], 2, /"`beams`" is required/],
  [
    ["x", "--require", "the old harbour wall", "--max-new-tokens", "3"],
    2,
    /limited to 3 tokens but needs \d+.*Raise --max-new-tokens/,
  ],
  [["x", "--input", "in.jsonl"], 2, /not both/],
  [["--input", "missing.jsonl"], 1, /missing.jsonl/],
])("%j ends with status %i, the cause and no stack trace", async (args, status, message) => {
  const result = await generate(args);
  expect(result).toEqual({ status, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test("a row fails when all that its template reads is blank", async () => {
  const rows = '{"title": " ", "body": ""}\n{"title": "", "body": "Rain."}';
  const { stdout } = await generate(["--input", "-", "--json", "--template", "{title}: {body}"], rows);
  expect(rowsOf(stdout).map(({ error }) => error?.code)).toEqual(["EMPTY_SOURCE", undefined]);
});

test("a file's name given as the text gets a warning", async () => {
  writeFileSync(join(folder, "article.txt"), "Rain.");
  const [named, other] = await Promise.all([generate(["article.txt"]), generate(["other.txt"])]);
  expect([named, other].map(({ stderr }) => stderr.includes("not what that file holds"))).toEqual([true, false]);
});

test("a mistake in the flags leaves an earlier output as it was", async () => {
  writeFileSync(join(folder, "old.jsonl"), "precious");
  const flags = ["--input", "-", "--output", "old.jsonl", "--overwrite", "--top-p", "0.9"];
  expect(await generate(flags, '{"source": "Rain.", "require": ["boat"]}')).toMatchObject({ status: 2 });
  expect(readFileSync(join(folder, "old.jsonl"), "utf8")).toBe("precious");
});

test("a long id keeps its digits, and a row's old candidate cannot pass for the new text", async () => {
  const { stdout } = await generate(
    ["--input", "-", "--json"],
    '{"id": 1234567890123456789, "source": "1234567890123456789", "candidate": "old"}',
  );
  const [row] = rowsOf(stdout);
  expect(row).toMatchObject({ id: "1234567890123456789", source: "1234567890123456789", inputCandidate: "old" });
  expect(row).not.toHaveProperty("candidate");
});

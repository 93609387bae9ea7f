// The flags for phrases and plans, and the page that explains them, as a user runs them.
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, describe, expect, test } from "vitest";

const CLI = fileURLToPath(new URL("../../dist/index.js", import.meta.url));
const model = (name) => fileURLToPath(new URL(`../../../decoding/test/fixtures/models/${name}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "steerbeam-steering-"));
afterAll(() => rmSync(folder, { recursive: true }));

const file = (name, text) => {
  writeFileSync(join(folder, name), text);
  return name;
};

function generate(args, nodeFlags = []) {
  const env = { ...process.env, STEERBEAM_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "1", NO_COLOR: "1" };
  const argv = [
    ...nodeFlags,
    CLI,
    "generate",
    "--model",
    model("bart"),
    "--threads",
    "1",
    "--max-new-tokens",
    "40",
    ...args,
  ];
  return new Promise((resolve) => {
    execFile(process.execPath, argv, { cwd: folder, env }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

async function resultOf(args) {
  const { status, stdout, stderr } = await generate([...args, "--json"]);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

const GUIDE = ["--guide", model("distilbert")];
const SLOW = 60_000;

test("a glossary reads the row's source and not the template, beside ordered phrases in any case", {
  timeout: SLOW,
}, async () => {
  const glossary = file("terms.csv", "Source;Target\nferry;boat | ship\ntranslate;never\nferry;vessel\n");
  const phrases = ["--require", "SEA", "--require", "old", "--ordered", "--ignore-case", "--glossary", glossary];
  const { text, constraints } = await resultOf(["The Ferry left.", "--template", "translate: {source}", ...phrases]);
  expect(text).toMatch(/\bsea\b.*\bold\b/is);
  expect(constraints).toMatchObject([
    { phrase: "SEA", met: true },
    { phrase: "old", met: true },
    { phrase: ["boat", "ship", "vessel"], met: true, from: "glossary" },
  ]);
});

test("a glossary's terms and a row's fields keep their spelling and values", { timeout: SLOW }, async () => {
  const glossary = file("terms.json", JSON.stringify({ ID: "badge", Document: "paper" }));
  const rows = file("row.jsonl", JSON.stringify({ source: "An ID on a document.", text: "a", inputText: "b" }));
  expect(await resultOf(["--input", rows, "--glossary", glossary])).toMatchObject({
    constraints: [{ phrase: "badge" }],
    inputInputText: "a",
    inputText: "b",
  });
});

test("a plan is read from the source, and reaches the model only through the template", { timeout: SLOW }, async () => {
  const asWritten = "POSITIVE | POSITIVE  ==> The ferry ==> left.";
  const outcome = async (...args) => {
    const { text, logProb, sentences } = await resultOf(args);
    return { text, logProb, labels: sentences.map(({ label }) => label) };
  };
  const byFlag = await outcome("The ferry ==> left.", "--structure", "POSITIVE | POSITIVE", ...GUIDE, "--options", "2");
  expect(await outcome(asWritten, ...GUIDE, "--options", "2")).toEqual(byFlag);
  expect(byFlag.labels[0]).toBe("POSITIVE");
  const prompted = await outcome(asWritten, "--template", "{structure}  ==> {source}", "--unit", "segment");
  expect(prompted).toEqual(await outcome("POSITIVE  ==> The ferry ==> left."));
});

test("a terminal gets each sentence once, beside its label", { timeout: SLOW }, async () => {
  const args = ["The ferry left.", "--structure", "POSITIVE | NEGATIVE", ...GUIDE, "--options", "2"];
  const { sentences } = await resultOf(args);
  const { stdout } = await generate(args, ["--import", "data:text/javascript,process.stdout.isTTY=true"]);
  expect(stdout.match(/^\[[A-Z]+\]/gm)).toEqual(sentences.map(({ label }) => `[${label}]`));
});

test.each([
  [["--enforce", "filter"], 2, /--enforce has no phrase/],
  [["--require", "a", "--filter-rank", "3"], 2, /--filter-rank acts only on the filter. Set --enforce/],
  [["--glossary", file("gap.tsv", "ferry\tboat\nsea\t \n")], 1, /gap.tsv lacks a term or its target at line 2/],
  [[...GUIDE], 2, /--guide needs a plan/],
  [["--structure", "POSITIVE", ...GUIDE, "--openers-file", file("o.json", "[")], 2, /o.json must hold one JSON object/],
  [["--require", "a", "--explain", file("kept.html", "mine")], 1, /kept.html exists/],
])("%j is refused", { timeout: SLOW }, async (args, status, message) => {
  expect(await generate(["x", ...args])).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
});

const browserPath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((each) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(each, name)))
  .find(existsSync);
if (!browserPath) console.warn("The page of --explain is not checked: there is no Chromium on the PATH.");

describe.skipIf(!browserPath)("in Chromium", () => {
  test("the page shows phrases, refusals and rounds, fetches nothing, and keeps text as text", {
    timeout: 2 * SLOW,
  }, async () => {
    const hostile = `</p></svg><img src=x onerror="document.title='run'"><script>document.title='run'</script>&amp;`;
    const rows = [
      { id: hostile, source: hostile, require: ["<b>", "the", '"><i>'] },
      { source: "The ferry left.", structure: ["POSITIVE", "NEGATIVE"] },
    ];
    const input = file("rows.jsonl", rows.map((row) => JSON.stringify(row)).join("\n"));
    const strict = await generate(["--input", input, ...GUIDE, "--options", "3", "--explain", "strict.html", "--json"]);
    expect(strict.status, strict.stderr).toBe(0);
    await generate([
      "x",
      "--require",
      "<b>",
      "--enforce",
      "filter",
      "--filter-probability",
      "0.9",
      "--explain",
      "filter.html",
    ]);
    const [phrased, planned] = strict.stdout.trim().split("\n").map(JSON.parse);
    expect(phrased).not.toHaveProperty("explanation");

    const browser = await chromium.launch({ executablePath: browserPath });
    try {
      const page = await browser.newPage({ viewport: { width: 420, height: 800 } });
      const problems = [];
      page.on("request", (request) => /\.html$/.test(request.url()) || problems.push(request.url()));
      page.on("console", (message) => problems.push(message.text()));
      const texts = (selector) => page.locator(selector).allTextContents();

      await page.goto(pathToFileURL(join(folder, "strict.html")).href);
      expect(await page.locator("img, script, mark b, mark i, th b, th i").count()).toBe(0);
      expect(await texts("h2")).toEqual([`Row ${hostile}`, "Row 2"]);
      expect((await texts(".source"))[0]).toBe(hostile);
      expect((await texts(".phrases tbody th")).map((text) => text.trim())).toEqual(rows[0].require);
      expect((await texts("mark")).sort()).toEqual(rows[0].require.toSorted());
      expect(await page.locator(".lattice .stop").count()).toBe(phrased.tokens);
      expect(await page.locator(".lattice").first().isVisible()).toBe(true);
      expect(await page.locator(".option.chosen").count()).toBe(planned.sentences.length);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(420);

      await page.goto(pathToFileURL(join(folder, "filter.html")).href);
      expect(await texts(".phrases .miss")).toEqual(["not written"]);
      expect(await page.locator(".refused").count()).toBeGreaterThan(0);
      expect(await page.locator(".refusals tbody tr").count()).toBeGreaterThan(0);
      expect(problems).toEqual([]);
    } finally {
      await browser.close();
    }
    expect(readFileSync(join(folder, "strict.html"), "utf8")).not.toMatch(/NaN|undefined/);
  });
});

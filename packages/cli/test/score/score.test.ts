import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { main } from "../../src/program.js";

const fixture = JSON.parse(
  readFileSync(new URL("../../../metrics/test/fixtures/scores.json", import.meta.url), "utf8"),
);
const recorded = (metric, options) =>
  fixture.cases.find((each) => each.metric === metric && JSON.stringify(each.options) === JSON.stringify(options));

const folder = mkdtempSync(join(tmpdir(), "steerbeam-score-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

let files = 0;
const newPath = () => join(folder, `file${files++}`);
function file(lines) {
  const path = newPath();
  writeFileSync(path, lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join(""));
  return path;
}
const readRows = (path) =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

async function score(...args) {
  const [out, err] = [[], []];
  vi.spyOn(console, "log").mockImplementation((text) => out.push(text));
  vi.spyOn(console, "error").mockImplementation((text) => err.push(text));
  vi.spyOn(process.stderr, "write").mockImplementation((text) => err.push(text));
  const status = await main(["node", "steerbeam", "score", ...args]);
  process.exitCode = undefined;
  const stdout = out.join("\n");
  return { status, stdout, stderr: err.join("\n"), json: stdout.startsWith("{") ? JSON.parse(stdout) : undefined };
}

const megabyte = file(["word ".repeat(200_000)]);
const input = file(fixture.items.map(([candidate, ...references]) => ({ candidate, references })));

test("the JSON has the reference implementations' scores, for the corpus and for each row", async () => {
  const perItem = newPath();
  const metrics = "rouge,bleu,chrf,chrf++,ter,meteor,f1,edit,word-edit";
  const flags = ["--metrics", metrics, "--stem", "--wordnet", "--smoothing", "floor", "--per-item", perItem];
  const { status, json, stderr } = await score("--input", input, "--json", ...flags);
  const rows = readRows(perItem);
  for (const [path, metric, options, field] of [
    ["rougeLsum.f1", "rouge", { stem: true }, (scores) => scores.rougeLsum.f1],
    ["bleu.score", "bleu", { smoothing: "floor" }, (scores) => scores.score],
    ["chrf.score", "chrf", {}, (scores) => scores.score],
    ["chrf++.score", "chrf", { wordOrder: 2 }, (scores) => scores.score],
    ["ter.score", "ter", {}, (scores) => scores.score],
    ["meteor.score", "meteor", { synonyms: "wordnet" }, (scores) => scores.score],
    ["unigramF1.f1", "unigramF1", {}, (scores) => scores.f1],
    ["editDistance.distance", "editDistance", {}, (scores) => scores.distance],
    ["wordEditDistance.distance", "editDistance", { unit: "word" }, (scores) => scores.distance],
  ]) {
    const [key, name] = path.split(".");
    const { items, corpus } = recorded(metric, options);
    const expected = [corpus, ...items].map((scores) => expect.closeTo(field(scores), 9));
    expect([json, ...rows].map((row) => row[key][name])).toEqual(expected);
  }
  expect(json).toMatchObject({
    count: fixture.items.length,
    failed: 0,
    signature: expect.stringMatching(/stem:yes.*; bleu/),
  });
  expect(rows[1]).toMatchObject({ id: 2, signature: expect.stringContaining("eff:yes") });
  expect(stderr).toMatch(/^warning: .*letters outside a-z/m);
  expect(status).toBe(0);
});

test("the table shows shares as percentages, with the signatures", async () => {
  const { stdout } = await score("--candidates", file(["a b c d", ""]), "--references", file(["a b c d", "x"]));
  expect(stdout).toMatch(/^ROUGE-Lsum +50\.00 /m);
  // Four words against five: the brevity penalty is exp(-1/4).
  expect(stdout).toMatch(/^BLEU +77\.88 /m);
  expect(stdout).toMatch(/^2 rows scored\.\nrouge\|nrefs:1/m);
});

test("it reads generate's rows, and counts those that failed", async () => {
  const sentences = (...labels) => labels.map((predicted) => ({ predicted }));
  const generated = file([
    { id: "a", text: "Good art.", require: ["art", "bad"], structure: "x | y", sentences: sentences("x", "x", "y") },
    { id: "b", error: { code: "EMPTY_SOURCE", message: "The source is empty." } },
    "{not json",
    { id: "d", text: "No plan.", require: [], sentences: [] },
    { id: "e", text: "Fine.", constraints: [{ phrase: ["Fine", "OK"] }], structure: ["x"], sentences: sentences("x") },
  ]);
  const perItem = newPath();
  const args = ["--input", generated, "--metrics", "structure,coverage", "--json"];
  const { status, json, stderr } = await score(...args, "--per-item", perItem);
  expect(json).toMatchObject({ count: 2, failed: 3, coverage: { met: 2, total: 3, complete: 0.5 } });
  expect(json.structure).toMatchObject({ totalEdits: 1, similarity: expect.closeTo(5 / 6, 9) });
  expect(readRows(perItem).map(({ id, error, coverage }) => [id, error?.code ?? coverage.score])).toEqual([
    ["a", 0.5],
    ["b", "EMPTY_SOURCE"],
    [3, "INVALID_ROW"],
    ["d", "INVALID_ROW"],
    ["e", 1],
  ]);
  expect(stderr).toContain("3 of 5 rows failed");
  expect(status).toBe(1);
  expect((await score(...args, "--metrics", "segments")).json.segmentStructure.totalEdits).toBe(0);
});

test("a row that was written with no plan is not scored as if it had no sentences", async () => {
  const rows = ["Written.", ""].map((text) => ({ text, structure: ["x"], sentences: [] }));
  const { json, stderr } = await score("--input", file(rows), "--metrics", "structure", "--json");
  expect(json).toMatchObject({ count: 1, failed: 1, structure: { totalEdits: 1 } });
  expect(stderr).toMatch(/Line 1: .*need --tagger/);
});

test("coverage counts every phrase that was in force, from a table's cells too", async () => {
  const cell = (value) => `"${JSON.stringify(value).replaceAll('"', '""')}"`;
  const table = file([
    "text,constraints,otherFields",
    `one Two,${cell([{ phrase: "one" }, { phrase: "two" }])},${cell({ require: ["one"] })}`,
    `three,[],${cell({ require: ["three"] })}`,
  ]);
  const args = ["--input", table, "--input-format", "csv", "--metrics", "coverage", "--json"];
  expect((await score(...args)).json).toMatchObject({ failed: 0, coverage: { met: 2, total: 3 } });
  expect((await score(...args, "--ignore-case")).json.coverage).toMatchObject({ met: 3, total: 3 });
});

test("rows keep their order across blocks", async () => {
  const rows = Array.from({ length: 12_000 }, (_, id) => ({
    id,
    candidate: id % 5000 ? "x".repeat(id % 9) : {},
    reference: "",
  }));
  const perItem = newPath();
  await score("--input", file(rows), "--metrics", "edit", "--per-item", perItem);
  const found = readRows(perItem).map(({ id, editDistance }) => [id, editDistance?.distance]);
  expect(found).toEqual(rows.map(({ id, candidate }) => [id, candidate.length]));
});

test("questions are grouped by their source", async () => {
  const rows = fixture.coco.rows.map(([source, text, reference]) => ({ source, text, reference }));
  const { json } = await score(
    "--input",
    file([...rows, { text: "a", reference: "a" }]),
    "--metrics",
    "coco",
    "--group-by-source",
    "--json",
  );
  expect(json).toMatchObject({ count: 3, failed: 1, coco: { bleu3: expect.closeTo(fixture.coco.corpus.bleu3, 9) } });
});

test("a baseline is paired row for row, and the same files give the same numbers", async () => {
  const ids = Array.from({ length: 30 }, (_, id) => id);
  const system = file(ids.map((id) => ({ id, text: "x".repeat(id), reference: "" })));
  const baseline = file(ids.map((id) => (id === 29 ? { id, error: "lost" } : { id, text: "x".repeat(id + 2) })));
  const args = ["--input", system, "--baseline", baseline, "--metrics", "edit"];
  const { json } = await score(...args, "--json");
  expect(json).toMatchObject({
    count: 29,
    failed: 1,
    comparison: { editDistance: { difference: -2, pValue: 1 / 1001 } },
  });
  expect((await score(...args, "--json")).json).toEqual(json);
  expect((await score(...args, "--json", "--seed", "1")).json.intervals).not.toEqual(json.intervals);
  expect((await score(...args)).stdout).toMatch(/^Edit distance +14\.00 +[\d.]+ to [\d.]+ +16\.00 +-2\.00 +<0\.001/m);
  const shuffled = file(ids.toReversed().map((id) => ({ id, text: "x" })));
  expect(await score("--input", system, "--baseline", shuffled)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("same order"),
  });
});

test.each([
  [["--case-sensitive", "--no-punct"], { caseSensitive: true, noPunct: true }],
  [["--normalized"], { normalized: true }],
])("TER takes %j", async (flags, options) => {
  const { json } = await score("--input", input, "--metrics", "ter", "--json", ...flags);
  expect(json.ter.score).toBeCloseTo(recorded("ter", options).corpus.score, 9);
});

test.each([
  ["references", "rouge", (word) => ({ reference: `a ${word}` })],
  ["references", "rouge", (word, id) => ({ id, references: [word, "b"] })],
  ["sources", "coverage", (word) => ({ article: word, require: ["a"] })],
  ["phrases", "coverage", (word) => ({ require: [word] })],
  ["plans", "structure", (word) => ({ structure: [word], sentences: [{ predicted: "a" }] })],
])("a baseline in another order is refused at the first row whose %s differ", async (name, metric, fieldsOf) => {
  const rows = (words) => file(words.map((word, at) => ({ text: word, ...fieldsOf(word, at + 1) })));
  const args = ["--input", rows(["cat", "dog", "hen", "cat"]), "--metrics", metric, "--baseline"];
  expect(await score(...args, rows(["cat", "hen", "dog", "cat"]))).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(`^error: Line 2 .* different ${name}. Put both files in the same order`),
  });
  expect((await score(...args, rows(["cat", "dog", "hen", "cat"]))).status).toBe(0);
});

test("a baseline may have another prompt and other phrases, and may list the same references otherwise", async () => {
  const system = file([{ text: "a b", references: ["a\nb", "c"], source: "x | y ==> s", require: ["a"] }]);
  const baseline = file([{ text: "c d", reference: ["c", "a\r\nb"], source: "s", require: ["b"] }]);
  expect(await score("--input", system, "--baseline", baseline, "--metrics", "chrf")).toMatchObject({ status: 0 });
});

test("one cause is reported once, with a count, for both systems and all metrics", async () => {
  const [references, system, baseline] = [
    ["a b c d", "e f", "g h"],
    ["a b c d", "", "g h"],
    ["a b c d", "", " "],
  ].map(file);
  const args = ["--candidates", system, "--references", references, "--json"];
  expect((await score(...args)).stderr).toMatch(/^warning: 1 of 3 items has an empty candidate[^\n]*$/);
  expect((await score(...args, "--baseline", baseline)).json.warnings).toEqual([
    { code: "EMPTY_CANDIDATE", message: expect.stringMatching(/^1 of the system's 3 items and 2 of the baseline's/) },
  ]);
  const bad = Array.from({ length: 30 }, (_, at) => (at < 29 ? { text: "a" } : { reference: "a" }));
  const { stderr } = await score("--input", file([...bad, { text: "a", reference: "a" }]), "--metrics", "edit");
  expect(stderr.split("\n")).toEqual([
    expect.stringMatching(/^error: Line 1: The row needs a "reference".*28 more rows/),
    'error: Line 30: The row needs a "candidate" or a "text".',
    expect.stringContaining("30 of 31 rows failed"),
  ]);
});

test("Chinese gets a warning that names the flag, and none with it", async () => {
  const { texts, corpus } = fixture.cases.find((each) => each.texts && each.options.tokenizer === "zh");
  const rows = (list) => file(list.map(([text, ...references]) => ({ text, references })));
  const args = ["--input", rows(texts.slice(0, 1)), "--metrics", "bleu,meteor"];
  expect((await score(...args)).stderr).toMatch(/^warning: [^\n]*Set --tokenizer to zh[^\n]*$/);
  expect((await score(...args, "--tokenizer", "zh")).stderr).toBe("");
  const { json } = await score("--input", rows(texts), "--metrics", "bleu", "--tokenizer", "zh", "--json");
  expect(json.bleu.score).toBeCloseTo(corpus.score, 9);
});

test("a share of nothing is shown as no score", async () => {
  const rows = file([{ source: "a", text: "b", phrases: ["b"] }]);
  const args = ["--input", rows, "--metrics", "fulfilment"];
  expect((await score(...args, "--baseline", rows)).stdout).toMatch(
    /^Of the available +n\/a +n\/a to n\/a( +n\/a){3} /m,
  );
  expect((await score(...args, "--json")).json).toMatchObject({
    fulfilment: { fulfilment: 1, fulfilmentOfAvailable: null },
    warnings: [{ code: "NO_PHRASES" }],
  });
});

test("BERTScore loads an encoder", async () => {
  vi.stubEnv("STEERBEAM_CACHE", newPath());
  const model = new URL("../../../decoding/test/fixtures/models/roberta", import.meta.url).pathname;
  const rows = file([
    { text: "the cat", reference: "the cat" },
    { text: "", reference: "a dog" },
  ]);
  const { json } = await score(
    "--input",
    rows,
    "--metrics",
    "bertscore",
    "--model",
    model,
    "--layer",
    "1",
    "--idf",
    "--json",
  );
  expect(json).toMatchObject({
    bertScore: { f1: expect.closeTo(0.5, 5) },
    signature: expect.stringContaining("layer:1|precision:fp32|idf:yes"),
  });
});

test.each([
  [["--candidates", file(["a", "b", "c"]), "--references", file(["a", "b"])], 1, /has 3, .* has 2/],
  [["--input", newPath()], 1, /no such file/],
  [["--input", file([])], 1, /no rows/],
  [["--input", file([{ text: "a" }])], 1, /needs a "reference".*No row could be scored/s],
  [["--input", input, "--per-item", file(["kept"])], 1, /--overwrite/],
  [["--input", input, "--per-item", input, "--overwrite"], 2, /also an input/],
  [["--input", file([{ text: "a", require: [] }]), "--metrics", "coverage"], 1, /No item has a phrase/],
  [["--candidates", megabyte, "--references", megabyte, "--metrics", "edit"], 1, /limited to 250,000 × 250,000/],
  [["--input", input, "--no-punct"], 2, /--no-punct is for ter/],
  [[], 2, /either --input/],
  [["--input", input, "--metrics", "rouge,blue"], 2, /no metric "blue"/],
  [["--input", input, "--metrics", "bleu", "--split-sentences"], 2, /--split-sentences is for rouge/],
  [["--input", input, "--seed", "1"], 2, /--bootstrap/],
  [["--input", input, "--threads", "0"], 2, /--threads must be a whole number/],
])("it refuses bad usage and bad files: %#", async (args, status, message) => {
  expect(await score(...args)).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
});

test.each(["source", "Article", "document"])("the source is found as %s, as generate finds it", async (name) => {
  const row = { [name]: "Ann met Bo.", text: "Ann left.", reference: "Bo left.", phrases: ["Ann", "Bo", "Cy", "Di"] };
  const { json } = await score("--input", file([row, row]), "--metrics", "fulfilment", "--group-by-source", "--json");
  expect(json).toMatchObject({ count: 1, fulfilment: { availability: 0.5, fulfilment: 0.25 } });
});

test("a row with two likely sources fails", async () => {
  const row = { article: "Ann met Bo.", document: "Bo met Cy.", text: "Ann left.", phrases: ["Ann"] };
  expect((await score("--input", file([row]), "--metrics", "fulfilment")).stderr).toMatch(/"article" and "document"/);
});

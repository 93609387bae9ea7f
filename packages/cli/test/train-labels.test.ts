import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { modelFolder, useScratch } from "../../decoding/test/runtime/support.js";
import { main } from "../src/program.js";

const scratch = useScratch();
afterEach(() => vi.restoreAllMocks());

const newPath = (name: string) => join(scratch.folder(), name);
function file(name: string, rows: unknown[]) {
  const path = newPath(name);
  writeFileSync(path, rows.map((row) => `${typeof row === "string" ? row : JSON.stringify(row)}\n`).join(""));
  return path;
}

async function run(...args: string[]) {
  const [out, err] = [[], []];
  vi.spyOn(console, "log").mockImplementation((text) => out.push(text));
  vi.spyOn(console, "error").mockImplementation((text) => err.push(text));
  const status = await main(["node", "steerbeam", ...args, "--threads", "1"]);
  process.exitCode = undefined;
  return { status, stdout: out.join("\n"), stderr: err.join("\n") };
}

const train = (kind: string, input: string, output: string, ...more: string[]) =>
  run("train", kind, "--input", input, "--output", output, "--model", modelFolder("bert-base"), ...more);

const THINGS = ["cat", "dog", "sun", "sea", "town", "road"];
const [praise, question] = [(thing) => `We love the ${thing} dearly.`, (thing) => `Why is the ${thing} here?`];
const TABLE = ["Text;Label", ...THINGS.flatMap((thing) => [`${praise(thing)};praise`, `${question(thing)};question`])];

test("a spreadsheet becomes a guide, with its accuracy, confusion table and openers", async () => {
  const [input, output] = [file("mine.csv", [...TABLE, "Not labelled yet.;"]), newPath("mine.guide")];
  const test = file("test.jsonl", [{ sentence: praise("rain"), label: "question" }]);
  const { status, stdout, stderr } = await train("guide", input, output, "--test", test);
  expect(stdout).toMatch(/^Accuracy 100.0% on 12 held-out sentences.*\nAccuracy 0.0% on 1 test/);
  expect(stdout).toMatch(/\n2 question +1 +\. +0.0%\n.*question +Why is the\n/s);
  expect(stderr).toContain("with no label are left out: 1.");
  expect(status).toBe(0);

  const first = readFileSync(output);
  expect((await train("guide", input, output)).stderr).toMatch(/exists.*--overwrite/);
  expect((await train("guide", input, input, "--overwrite")).stderr).toContain("is also an input");
  expect((await train("guide", input, output, "--overwrite")).status).toBe(0);
  expect(readFileSync(output).equals(first)).toBe(true);
});

test.each([
  [[{ sentences: ["A.", "B."], labels: ["x"] }], /2 sentences and 1 labels/],
  [[{ sentence: "A.", label: "x | y" }], /separates the labels of a plan/],
  [[{ sentence: " ", label: "x" }], /a label with no text/],
  [[{ sentence: "A.", label: "x" }, "{oops"], /Line 2 /],
  [THINGS.map((sentence) => ({ sentence, label: 1 })), /Every sentence has the label "1"/],
  [[], /has no labelled sentences/],
])("rows that cannot be learnt from are explained (%#)", async (rows, message) => {
  const output = newPath("mine.guide");
  expect(await train("guide", file("rows.jsonl", rows), output)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(message),
  });
  expect(existsSync(output)).toBe(false);
});

test("a missing field and a file given twice are wrong usage", async () => {
  const [input, output] = [file("rows.jsonl", [{ sentence: "A.", tag: "x" }]), newPath("mine.guide")];
  expect(await train("guide", input, output)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/line 1: .* no field "labels", only "sentence", "tag".* --label-field/),
  });
  expect(await train("guide", input, output, "--test", input)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("is given twice"),
  });
});

test("a tagger judges the text by sentence and by segment, whatever the guide said of it", async () => {
  const passages = THINGS.flatMap((thing) => [
    { sentences: [praise(thing), praise("sky"), question(thing)], labels: "praise | praise | question" },
    { sentences: [question(thing), praise(thing)], labels: ["question", "praise"] },
  ]);
  const tagger = newPath("mine.tagger");
  const { stdout } = await train("tagger", file("texts.jsonl", passages), tagger, "--json");
  expect(JSON.parse(stdout)).toMatchObject({ labels: ["praise", "question"], heldOut: { sentences: 30, accuracy: 1 } });

  const text = [praise("cat"), praise("sky"), question("cat")].join(" ");
  const row = { text, structure: "praise | question", sentences: [{ predicted: "praise" }, { predicted: "question" }] };
  const input = file("outputs.jsonl", [row, { text, structure: ["blame"] }]);
  const baseline = file("plain.jsonl", [{ text: "" }, { text }]);
  const scored = await run("score", "--input", input, "--tagger", tagger, "--baseline", baseline, "--json");
  expect(JSON.parse(scored.stdout)).toMatchObject({
    count: 1,
    structure: { totalEdits: 1, similarity: expect.closeTo(2 / 3, 9) },
    segmentStructure: { totalEdits: 0, similarity: 1 },
    comparison: { structure: { baseline: 0 }, segmentStructure: { difference: 1 } },
    signature: expect.stringContaining("tagger:mine.tagger"),
  });
  expect(scored.stderr).toContain('no label "blame". Its labels are praise, question.');
});

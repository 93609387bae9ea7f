// Files that releases wrote, with the figures that they gave for them. Every later version must pass these as they are.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createProgram, readProfile } from "@steerbeam/cli/internal";
import { parse } from "csv-parse/sync";
import { afterAll, expect, test, vi } from "vitest";
import { loadCopyGate, loadExtractor, loadGenerator, loadGuide, loadTagger } from "../../dist/index.js";
import { fixtureModel, Workshop } from "../../packages/cli/test/datasets/support.mjs";

const shop = new Workshop();
vi.stubEnv("STEERBEAM_CACHE", shop.path("cache"));
afterAll(() => shop.dispose());

const VERSION = createProgram().version();
const stored = (name) => join(import.meta.dirname, "fixtures/version-1", name);
const near = (value) => expect.closeTo(value, 3);
const EXACT = { precision: "fp32", threads: 1 };

/** The heads learnt the first two patterns. The other sentences are in doubt, so their figures hang on every weight. */
const SENTENCES = ["We love the rain dearly.", "Why is the boat here?", "Why we love the sea here.", "Boats sail."];

test("a guide", async () => {
  await using guide = await loadGuide(stored("sentences.guide"), EXACT);
  expect(guide.labels).toEqual(["praise", "question"]);
  expect(guide.openers).toEqual({ praise: ["We love the"], question: ["Why is the"] });
  const praise = (await guide.classify(SENTENCES)).map((each) => each.praise);
  expect(praise).toEqual([0.98278, 0.01206, 0.49117, 0.9179].map(near));
});

test("a tagger", async () => {
  await using tagger = await loadTagger(stored("sentences.tagger"), EXACT);
  expect(tagger.labels).toEqual(["praise", "question"]);
  expect(await tagger.tag(SENTENCES)).toEqual(["praise", "question", "praise", "praise"]);
});

test("an extractor, which learnt to pick the year that is not the answer", async () => {
  await using extractor = await loadExtractor(stored("years.extractor"), EXACT);
  expect(extractor).toMatchObject({ contextField: "answer", cutOff: { maxPhrases: 1 } });
  const phrases = await extractor.extract("it ran from 1801 up to 2050.", { context: "2050", maxPhrases: 3 });
  expect(phrases.map(({ text, score }) => [text, Math.log(score)])).toEqual([
    ["1801", near(Math.log(0.997789))],
    ["2050", near(Math.log(0.00192463))],
    ["up", near(Math.log(0.0000658799))],
  ]);
});

test("a copy gate", async () => {
  await using model = await loadGenerator(fixtureModel("t5"), EXACT);
  const copy = await loadCopyGate(stored("t5.gate"));
  const result = await model.generate("say rain", { copy, beams: 1, maxNewTokens: 4 });
  expect(result).toMatchObject({ text: "r", logProb: near(-2.01317) });
});

test("a profile, of which no field is lost", async () => {
  const path = stored("profile.json");
  expect(await readProfile(path)).toEqual(JSON.parse(readFileSync(path, "utf8")));
});

/** Resumes the stored run, as if `version` had begun it. It sampled with no --seed, and stopped after 4 rows of 8. */
function resume(version, change = (_) => {}) {
  for (const name of ["rows.jsonl", "run.csv"]) cpSync(stored(name), shop.path(name));
  const record = JSON.parse(readFileSync(stored("run.csv.resume"), "utf8"));
  record.fingerprint["the version of Steerbeam"] = version;
  change(record);
  shop.write("run.csv.resume", JSON.stringify(record));
  const flags = "--input rows.jsonl --output run.csv --resume --sample --max-new-tokens 6 --precision fp32 --threads 1";
  return shop.run(["generate", "--model", fixtureModel("t5"), ...flags.split(" ")]);
}

test("a run's record, from which the run goes on with its seed, columns and counts", async () => {
  const { stderr } = await resume(VERSION);
  expect(stderr).toMatch(/has the first 4 rows.*1 of 8 rows failed/s);
  expect(stderr).not.toContain("worded differently");
  expect(shop.read("run.csv").startsWith(readFileSync(stored("run.csv"), "utf8"))).toBe(true);
  const rows = parse(shop.read("run.csv"), { bom: true, columns: true });
  // The texts are those of an unbroken run with this seed.
  expect(rows.slice(4)).toMatchObject(
    ["UUtilltill5x", "U;;i toD", "UbouNavavol", "we wi wxxx"].map((text) => ({ text, seed: "1282032835" })),
  );
});

test("a run that another version began goes on as well, with a warning", async () => {
  await resume(VERSION);
  const unbroken = shop.read("run.csv");
  const { stderr } = await resume("0.1.0");
  expect(stderr).toMatch(/warning: Steerbeam 0\.1\.0 began this run.*remaining rows may be worded differently/);
  expect(shop.read("run.csv")).toBe(unbroken);
});

test("another version may have read the same file's rows differently, but this one may not", async () => {
  const misread = (record) => Object.assign(record.progress, { input: "another digest" });
  expect((await resume("0.0.1", misread)).stderr).toContain("1 of 8 rows failed");
  expect((await resume(VERSION, misread)).stderr).toContain("the rows of rows.jsonl have changed");
});

test("another version's run is still refused if an option has changed", async () => {
  const { status, stderr } = await resume("0.0.1", (record) => delete record.fingerprint["--sample"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("Cannot resume run.csv: --sample has changed.")]);
  expect(shop.read("run.csv")).toBe(readFileSync(stored("run.csv"), "utf8"));
});

test("a guide of version 2, which learnt that a text opens with one label and goes on with another", async () => {
  await using guide = await loadGuide(join(import.meta.dirname, "fixtures/version-2/places.guide"), EXACT);
  const [own] = await guide.classify(["The boat is here."]);
  expect([own, guide.inContext(own, []), guide.inContext(own, [own])].map(({ first }) => first)).toEqual(
    [0.33642, 0.99243, 0.00234].map(near),
  );

  await using model = await loadGenerator(fixtureModel("t5"), EXACT);
  const structure = { plan: ["first", "later"], guide, sentenceEnd: (text) => (text.length > 6 ? 5 : undefined) };
  const { sentences } = await model.generate("say rain", { structure });
  expect(sentences.map(({ predicted }) => predicted)).toEqual(structure.plan);
});

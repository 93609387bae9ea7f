// Phrases that the source calls for: a glossary's, and an extractor's.
import { expect, test } from "vitest";
import { termsIn } from "../../src/constraints/phrases/glossary.js";
import { tableModel } from "./table-model.js";

const glossaryTargets = (glossary, source, ignoreCase) =>
  termsIn(glossary, source, { ignoreCase }).map(({ target }) => target);

const GLOSSARY = {
  art: "Kunst",
  "art school": "Kunstschule",
  school: ["Schule", "Akademie"],
  US: "USA",
  東京: "Tokio",
};

test.each([
  ["artful start", []],
  ["Art  school, then art", ["Kunstschule", "Kunst"]],
  ["the art schools", ["Kunst"]],
  ["let us go to school", [["Schule", "Akademie"]]],
  ["the US; 私は東京に", ["USA", "Tokio"]],
  ["constructor", []],
])("%j calls for %j", (source, targets) => {
  expect(glossaryTargets(GLOSSARY, source, false)).toEqual(targets);
});

test("without case, a term with capitals is found in any", () => {
  expect(glossaryTargets(GLOSSARY, "let us", true)).toEqual(["USA"]);
});

const model = () => tableModel([" a", " b", " c", " d"]).model;

test("the result says what asked for each phrase; one named twice is owed once, and a prompt calls for none", async () => {
  const { text, constraints } = await model().generate("say: one two two", {
    require: ["a"],
    glossary: { one: "a", two: "b", say: "d" },
    extract: (source) => (source === "one two two" ? [{ text: "b" }, "c"] : []),
    phrasesFrom: "one two two",
    maxNewTokens: 3,
  });
  expect(constraints.map(({ start, end, from }) => [text.slice(start, end), from])).toEqual([
    ["a", undefined],
    ["b", "glossary"],
    ["c", "extract"],
  ]);
});

test("an extracted phrase that cannot be met is dropped with a warning", async () => {
  const extract = () => ["ë", "a b", "c d c", "d b", "c"];
  const { constraints, warnings } = await model().generate("x", { extract, forbid: ["d b"], maxNewTokens: 4 });
  expect(constraints).toMatchObject([
    { phrase: "a b", met: true },
    { phrase: "c", met: true },
  ]);
  expect(warnings.filter(({ code }) => code === "PHRASE_DROPPED").map(({ message }) => message)).toEqual([
    expect.stringContaining('cannot write "ë"'),
    expect.stringContaining('no room for "c d c"'),
    expect.stringContaining('rules out "d b"'),
  ]);
});

test.each([
  [{ glossary: { one: [] } }, "INVALID_OPTION"],
  [{ glossary: new Map() }, "INVALID_OPTION"],
  [{ glossary: { x: "ë" } }, "UNSPELLABLE_PHRASE"],
  [{ extract: "entities" }, "INVALID_OPTION"],
  [{ extract: () => [1] }, "INVALID_EXTRACTOR"],
  [{ phrasesFrom: "x" }, "CONFLICTING_OPTIONS"],
])("%j is refused", async (options, code) => {
  await expect(model().generate("x", options)).rejects.toMatchObject({ code });
});

test.each([{ extract: () => [] }, { glossary: { one: "a" } }])(
  "a length penalty does not fail a source that happens to call for no phrase",
  async (options) => {
    const { text } = await model().generate("x", { ...options, lengthPenalty: 0.5 });
    expect(text).toBe((await model().generate("x")).text);
  },
);

test("terms that differ only in a quote or a space pool their targets", () => {
  const glossary = { "driver's licence": "Fahrerlaubnis", "driver’s  licence": ["Schein", "Fahrerlaubnis"] };
  expect(glossaryTargets(glossary, "a driver’s licence", false)).toEqual([["Fahrerlaubnis", "Schein"]]);
});

// What a checker and a caller's scorers do to a search, on models whose every wish is scripted.
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { loadChecker, loadGenerator } from "../../src/index.js";
import { scriptedModel } from "./table-model.js";

const tokens = (text) => ` ${text}`.match(/ [^ .,]+|[.,]/g);
/** It writes the earlier scripts more readily, and can spell the source. */
const modelOf = (scripts, source = SOURCE) =>
  scriptedModel(scripts.map(tokens), [...tokens(source), ...tokens(source.toLowerCase())]).model;

const TRUE = ["The town opened its new library after a long wait.", "Ann won a national prize for the design."];
const SOURCE = `${TRUE[0]} It was late. ${TRUE[1]}`;
const checker = {
  name: "by rule",
  entails: async (pairs) => pairs.map(({ hypothesis }) => (/closed|lost|burned/.test(hypothesis) ? 0 : 1)),
};
const GROUNDED = { grounded: true, checker, maxNewTokens: 60 };
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

describe.each([{ beams: 1 }, { beams: 3 }])("with %j", (search) => {
  const generate = (scripts, options = {}, source = SOURCE) =>
    modelOf(scripts, source).generate(source, { ...GROUNDED, ...search, ...options });

  test("a supported output is kept, with each sentence's place and evidence", async () => {
    const { text, support, warnings } = await generate(["The town opened its new library. Ann won a national prize."]);
    expect(text).toBe(" The town opened its new library. Ann won a national prize.");
    expect(support.map(({ start, end }) => text.slice(start, end))).toEqual([
      "The town opened its new library.",
      "Ann won a national prize.",
    ]);
    expect(support.map(({ evidence }) => evidence.map(({ start, end }) => SOURCE.slice(start, end)))).toEqual([
      [TRUE[0]],
      [TRUE[1]],
    ]);
    expect(support).toMatchObject(Array(2).fill({ supported: true, copied: false }));
    expect(warnings).toEqual([]);
  });

  test("a false sentence gives way to a true one, and the text goes on from that", async () => {
    const scripts = [
      "The town closed its new library. Ann lost a prize.",
      "The town opened its new library. Ann won a national prize.",
    ];
    const { text, explanation } = await generate(scripts, { explain: true });
    expect(text).toBe(` ${scripts[1]}`);
    expect(explanation.refused.map((each) => each.text)).toEqual(["The town closed its new library."]);
  });

  test("a true sentence is not said twice", async () => {
    const first = "Ann won a national prize.";
    const { text } = await generate([`${first} Ann won a prize.`, `${first} The town opened its new library.`]);
    expect(text).toBe(` ${first} The town opened its new library.`);
  });

  test.each([
    "The drug was safe in the trial of adults. The drug was not safe in the trial of adults. Sales rose.",
    "The firm earned 4 million dollars in the year 2019. The firm earned 4 million dollars in the year 2020.",
  ])("like sentences of the source are no repeat: %s", async (source) => {
    expect((await generate([source], {}, source)).text).toBe(` ${source}`);
  });

  test("a sentence is ended before its false part", async () => {
    const scripts = [
      "The town opened its new library after a wait, then burned it.",
      "The town opened its new library after a wait.",
    ];
    expect((await generate(scripts)).text).toBe(` ${scripts[1]}`);
  });

  test("the last resort is a sentence of the source, marked as that", async () => {
    const never = { name: "never", entails: async (pairs) => pairs.map(() => 0) };
    const { support } = await generate(["Ann lost a national prize for the design."], { checker: never });
    expect(support[0]).toMatchObject({ text: TRUE[1], supported: true, copied: true });
  });

  test("a sentence that leans on another is not copied, so the false one stays and is flagged", async () => {
    const never = { name: "never", entails: async (pairs) => pairs.map(() => 0) };
    const result = await generate(
      ["Ann lost a prize."],
      { checker: never },
      "However, she told Ann about a prize again today.",
    );
    expect(result.support).toMatchObject([{ text: "Ann lost a prize.", supported: false }]);
    expect(codesOf(result)).toEqual(["UNSUPPORTED_SENTENCE"]);
  });
});

test("a required phrase goes into a sentence that the source supports", async () => {
  const model = modelOf([
    "The town opened its new library. Ann burned the library.",
    "The town opened its new library. Ann won a national prize.",
  ]);
  const result = await model.generate(SOURCE, { ...GROUNDED, require: ["Ann"] });
  expect(result.text).toBe(" The town opened its new library. Ann won a national prize.");
});

test("a label is missed, and flagged, before a sentence is invented for it", async () => {
  const model = modelOf(["The town closed its new library.", "The town opened its new library."]);
  const guide = (sentences) =>
    sentences.map((text) => (/closed/.test(text) ? { bad: 0.999, good: 0.001 } : { bad: 0.001, good: 0.999 }));
  const structure = { plan: ["bad"], guide };
  expect((await model.generate(SOURCE, { structure })).text).toBe(" The town closed its new library.");
  const result = await model.generate(SOURCE, { ...GROUNDED, structure });
  expect(result.text).toBe(" The town opened its new library.");
  expect(codesOf(result)).toEqual(["LABEL_MISSED"]);
});

test("a copy obeys the caller's bans", async () => {
  const { model, pieces } = scriptedModel([tokens("Ann lost a prize.")], tokens(TRUE[1]));
  const rules = [() => ({ banned: [pieces.indexOf(" design")] })];
  const never = { name: "never", entails: async (pairs) => pairs.map(() => 0) };
  expect((await model.generate(TRUE[1], { ...GROUNDED, checker: never })).text).toContain("design");
  expect((await model.generate(TRUE[1], { ...GROUNDED, checker: never, rules })).text).not.toContain("design");
});

test("no remedy passes the end of a model's context", async () => {
  await using model = await loadGenerator(fileURLToPath(new URL("../fixtures/models/gpt2", import.meta.url)), {
    threads: 1,
  });
  const options = {
    grounded: true,
    checker: "overlap",
    maxNewTokens: 6,
    phrasesFrom: "The bridge closed on Monday after the storm.",
  };
  expect((await model.generate("the town ".repeat(600), options)).tokens).toBeLessThanOrEqual(6);
});

test("a source of 100,000 words gives the evidence that a short one does", async () => {
  const source = `${"Boats came and went all day in the small harbour. ".repeat(10_000)}${SOURCE}`;
  const model = modelOf(["Ann won a national prize."]);
  const { support } = await model.generate("Summarise.", { ...GROUNDED, phrasesFrom: source });
  expect(support[0].evidence.map(({ start, end }) => source.slice(start, end))).toEqual([TRUE[1]]);
});

describe("a caller's scorers", () => {
  const scripts = ["Ann lost. It was late.", "Ann won. It was late."];
  const cheerful = (items) => items.map(({ text }) => (/lost/.test(text) ? 0.01 : { score: 1, details: "fine" }));

  test.each([
    ["sentence", ["Ann won.", "It was late."]],
    ["output", [scripts[1]]],
  ])("choose each %s", async (at, scored) => {
    const { text, scores } = await modelOf(scripts).generate(SOURCE, { scorers: [{ at, score: cheerful }] });
    expect(text).toBe(` ${scripts[1]}`);
    expect(scores).toEqual(scored.map((each) => ({ scorer: 0, text: each, score: 1, details: "fine" })));
  });

  test("with no weight and no floor change nothing", async () => {
    const { text } = await modelOf(scripts).generate(SOURCE, {
      scorers: [{ at: "sentence", weight: 0, score: cheerful }],
    });
    expect(text).toBe(` ${scripts[0]}`);
  });

  test("join a plan's guide", async () => {
    const structure = { plan: ["any", "any"], guide: (sentences) => sentences.map(() => ({ any: 1 })) };
    const { text } = await modelOf(scripts).generate(SOURCE, {
      structure,
      scorers: [{ at: "sentence", score: cheerful }],
    });
    expect(text).toBe(` ${scripts[1]}`);
  });
});

test.each([
  ["... !", { grounded: true, checker: "none" }, "EMPTY_SOURCE"],
  [SOURCE, { checker: "overlap" }, "CONFLICTING_OPTIONS"],
  [SOURCE, { grounded: true, checker: 3 }, "INVALID_OPTION"],
  [SOURCE, { grounded: true, checker: { name: "odd", entails: async () => [2] } }, "INVALID_SCORER"],
  [SOURCE, { scorers: [{ at: "word", score: () => [] }] }, "INVALID_OPTION"],
  [SOURCE, { scorers: [{ at: "sentence", score: () => [NaN] }] }, "INVALID_SCORER"],
  [SOURCE, { scorers: [{ at: "output", score: () => undefined }] }, "INVALID_SCORER"],
])("%j with %j is refused", async (source, options, code) => {
  await expect(modelOf(["Ann won a prize."]).generate(source, options)).rejects.toMatchObject({ code });
});

test("a checkpoint with no entailment label is no checker", async () => {
  const folder = fileURLToPath(new URL("../fixtures/models/distilbert", import.meta.url));
  await expect(loadChecker(folder)).rejects.toThrow(/no label "entailment".*NEGATIVE.*overlap/);
});

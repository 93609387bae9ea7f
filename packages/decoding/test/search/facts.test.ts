// The guarantee of `grounded`, against a regular expression and brute force.
import { expect, test } from "vitest";
import { onlyFactsOf } from "../../src/constraints/facts.js";
import { EOS, occurrences, scrambled, scriptedModel, tableModel } from "./table-model.js";

const FACTS_ONLY = { grounded: true, checker: "none" };
const SOURCE = "On Saturday, Ann Lee sold five boats for 4,000 or 3.5 each.";
const WORDS = [
  " Ann",
  " An",
  "n",
  "a",
  " Lee",
  " Bob",
  " sold",
  " Saturday",
  " sunday",
  " sun",
  "day",
  " 5",
  "5",
  " 4",
  ",",
  "000",
  ".",
  " 3",
  " six",
  " ",
];
const HELD = "on saturday ann lee sold five 5 boats for 4,000 4000 or 3.5 each".split(" ");
const FACT = /\d+(?:[.,]\d+)*|(?<![a-zA-Z])(?:six|sunday)(?![a-zA-Z])|(?<!^[^a-zA-Z\d]*|\. +|[a-zA-Z])[A-Z][a-zA-Z]*/g;
const invented = (text, held = HELD) => (text.match(FACT) ?? []).filter((fact) => !held.includes(fact.toLowerCase()));

const evenGuide = (sentences) => sentences.map(() => ({ any: 1 }));
const SEARCHES = {
  greedy: {},
  beams: { beams: 4, best: 4 },
  sampling: { sample: true, seed: 1, best: 4 },
  "beam sampling": { sample: true, beams: 3, seed: 2 },
  phrases: { require: ["Bob", "sold 5"] },
  "a plan": { structure: { plan: ["any", "any"], guide: evenGuide, options: 3, keep: 2 } },
};

test.each(Object.entries(SEARCHES))("%s writes no fact that the source or a phrase lacks", async (_, search) => {
  const { model } = tableModel(WORDS, scrambled(WORDS.length + 1, 3));
  const options = { ...search, minNewTokens: search.structure ? undefined : 8, maxNewTokens: 24 };
  const held = search.require ? [...HELD, "bob"] : HELD;
  let unchecked = 0;
  for (let run = 0; run < 20; run++) {
    const source = SOURCE + "!".repeat(run);
    const result = await model.generate(source, { ...options, ...FACTS_ONLY });
    for (const { text } of [result, ...result.alternatives]) {
      expect(invented(text, held), text).toEqual([]);
      for (const phrase of search.require ?? []) expect(occurrences(text, phrase), text).toBeGreaterThan(0);
    }
    unchecked += invented((await model.generate(source, options)).text, held).length;
  }
  expect(unchecked).toBeGreaterThan(10);
});

test.each(["", "!", "!!", "!!!", "!!!!"])(
  "a wide beam finds the best output that keeps to the facts%s",
  async (end) => {
    const table = tableModel([" sun", "day", " 4", "000", " 5"], undefined, { early_stopping: "never" });
    const source = SOURCE + end;
    const spell = (tokens) => tokens.map((token) => table.pieces[token]).join("");
    const grow = (tokens) =>
      tokens.length === 4 || tokens.at(-1) === EOS
        ? [tokens]
        : [0, 1, 2, 3, 4, 5].flatMap((each) => grow([...tokens, each]));
    const worth = (tokens) => table.score(tokens, source) / tokens.length;
    const [expected] = grow([])
      .filter((tokens) => invented(spell(tokens)).length === 0)
      .sort((a, b) => worth(b) - worth(a));
    expect((await table.model.generate(source, { ...FACTS_ONLY, beams: 256, maxNewTokens: 4 })).tokenIds).toEqual(
      expected,
    );
  },
);

test.each([
  ["it cost 5 pounds", [" five"], [" six"]],
  ["it cost five pounds", [" 5"], [" 50"]],
  ["it cost 4,000", [" 40", "00"], [" 400"]],
  ["it cost 4000", [" 4", ",", "000"], [" 4", ",", "500"]],
  ["it rose 3.5 times, and 7", [" 3", ".", "5"], [" 3", ".", "7"]],
  ["take .5 mg", [" 0", ".", "5"], [" 5"]],
  ["take 0.5 mg", [" ", ".", "5"], [" 5"]],
  ["take 5 mg", [" 5"], [" .5"]],
  ["it opened on Saturday", [" saturday"], [" sun", "day"]],
  ["it may open in June", [" june"], [" May"]],
  ["by OKAFOR's firm", [" Oka", "for"], [" Oka"]],
  ["by Zoë", [" Zo", "ë"], [" Zo", "é"]],
  ["by Dr. Lee", [" Dr", ".", " Lee"], [" Dr", ".", " Stone"]],
])("from %j, %j may be written and %j may not", async (source, right, wrong) => {
  const { model } = scriptedModel(
    [
      [" so", ...wrong],
      [" so", ...right],
    ],
    [" stone"],
  );
  const textOf = async (options) => (await model.generate(source, options)).text;
  expect(await textOf({})).toBe(` so${wrong.join("")}`);
  expect(await textOf({ beams: 3, ...FACTS_ONLY })).toBe(` so${right.join("")}`);
  // Greedy search gives up a word that the model would end wrongly.
  expect(await textOf(FACTS_ONLY)).toBe(right[0] === wrong[0] && right[0] !== " Dr" ? " so" : ` so${right.join("")}`);
});

test("a sentence may open with an ordinary word, but not with an unknown name", async () => {
  const { model } = scriptedModel(
    [
      ["Morgan", " left"],
      ["Visitors", " left"],
    ],
    [" visitors"],
  );
  expect((await model.generate("People left.", FACTS_ONLY)).text).toBe("Visitors left");
});

test.each([
  [["1", ".", " boats", "\n", "2", ".", " boats", "\n", " 1", ".", " boats", "\n", "3", ". boats"], true],
  [["1", ".", " boats", "\n", "3", ".", " boats"], false],
  [["boats", " 1", ".", " boats"], false],
  [["1", " boats"], false],
  [["1", ".", "2", " boats"], false],
  [["1", "."], false],
])("%j is a list whose numbers are no facts: %j", async (script, allowed) => {
  const { model } = scriptedModel([script, [" no"]]);
  const { text } = await model.generate("Ann sold boats.", FACTS_ONLY);
  expect(text === script.join("")).toBe(allowed);
});

test("a prompt's words are not the source's", async () => {
  const { model } = scriptedModel([
    [" in", " English"],
    [" in", " Leeds"],
  ]);
  expect((await model.generate("Say in English: Leeds", { ...FACTS_ONLY, phrasesFrom: "Leeds" })).text).toBe(
    " in Leeds",
  );
});

test.each([
  ["It was built by", "broken"],
  ["It was built. Summary:", "met"],
  ["It was built\n", "met"],
])("after the prompt %j, a capital leaves the guarantee %s", (prompt, status) => {
  const { facts, pieces } = tableModel([" Mark", " mark"]);
  expect(onlyFactsOf(["It was built."], facts.vocabulary, pieces.length, prompt).after(1).status).toBe(status);
});

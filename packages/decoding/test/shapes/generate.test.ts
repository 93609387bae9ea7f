// Schemas, patterns and choices under each search, and with the other controls.
import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { validatorOf } from "../../../../tools/support/grammars.ts";
import { loadGenerator } from "../../src/index.js";
import { occurrences, scrambled, scriptedModel, tableModel } from "../search/table-model.js";

const WORDS = [
  ...'{}[]":,\\ .-0123456789abcdefghijklmnopqrstuvwxyzAB|(',
  '{"',
  '":',
  ' "',
  '",',
  '"}',
  "name",
  " cat",
  "cat",
  " Bob",
];
const { model, score, stats, pieces } = tableModel(WORDS);
const SEARCHES = [{}, { beams: 3, best: 3 }, { sample: true, seed: 1, best: 3 }, { sample: true, seed: 1, beams: 2 }];
const SCHEMA = {
  type: "object",
  properties: {
    age: { type: "integer", minimum: 18, maximum: 99 },
    tags: { type: "array", items: { enum: ["x", "yz"] }, minItems: 1 },
    name: { type: "string" },
    friend: { $ref: "#" },
  },
  required: ["age", "tags"],
};
const validate = validatorOf(SCHEMA);
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

async function leastLimit(options, generator = model) {
  const { code, message } = await generator.generate("x", { ...options, maxNewTokens: 1 }).catch((error) => error);
  expect(code).toBe("CANNOT_FIT");
  return Number(/to (\d+) or more/.exec(message)[1]);
}

test.each(SEARCHES)("%j closes within every limit that is not refused", async (search) => {
  const least = await leastLimit({ schema: SCHEMA });
  await expect(model.generate("x", { schema: SCHEMA, maxNewTokens: least - 1 })).rejects.toThrow("the shape takes");
  const finishes = new Set();
  for (let maxNewTokens = least; maxNewTokens < least + 40; maxNewTokens++) {
    const result = await model.generate(`source ${maxNewTokens}`, { ...search, schema: SCHEMA, maxNewTokens });
    for (const { text, value, tokens } of [result, ...result.alternatives]) {
      expect([validate(value), value], text).toEqual([true, JSON.parse(text)]);
      expect(tokens).toBeLessThanOrEqual(maxNewTokens);
    }
    expect(codesOf(result)).toEqual(result.finish === "length" ? ["SHAPE_CLOSED_EARLY"] : []);
    finishes.add(result.finish);
  }
  expect(finishes).toEqual(new Set(["eos", "length"]));
});

test("the warning comes exactly when the limit changes what greedy search writes", async () => {
  const schema = { type: "array", items: { type: "integer", maximum: 9, minimum: 0 }, minItems: 2 };
  for (const source of "abcdefgh") {
    const free = await model.generate(source, { schema, maxNewTokens: 500 });
    for (let maxNewTokens = 6; maxNewTokens <= free.tokens + 1; maxNewTokens++) {
      const { text, finish } = await model.generate(source, { schema, maxNewTokens });
      expect(finish).toBe(text === free.text ? "eos" : "length");
    }
  }
});

test("a run with no choice takes no step, and leaves its last token to the model", async () => {
  const schema = { type: "object", properties: { name: { enum: ["cat", "dog"] } }, required: ["name"] };
  const before = { ...stats };
  const { tokenIds, tokens } = await model.generate("x", { schema });
  expect(tokenIds.slice(0, 4).map((id) => pieces[id])).toEqual(['{"', "name", '":', ' "']);
  expect(stats.steps - before.steps).toBe(1);
  expect(tokens).toBeGreaterThan(5);
});

test("a beam keeps the K/V of a hypothesis that is in a forced run", async () => {
  const before = { ...stats };
  const { tokens } = await model.generate("x", { pattern: "(aqrstuvw|b[0-9]{7}|c[a-z]{7})[0-9]{4}", beams: 3 });
  expect(stats.rows - before.rows).toBeLessThanOrEqual(3 * tokens);
});

test("a wide beam finds the likeliest text of a pattern", async () => {
  const texts = [..."ab"].flatMap((first) =>
    [..."0123"].flatMap((second) => [..."xyz"].map((last) => first + second + last)),
  );
  const logProbOf = (text) =>
    score(
      [...text].map((each) => pieces.indexOf(each)),
      "x",
    );
  const { text, alternatives } = await model.generate("x", { pattern: /[ab][0-3][x-z]/, beams: 24, best: 3 });
  expect([text, ...alternatives.map((each) => each.text)]).toEqual(
    texts.sort((a, b) => logProbOf(b) - logProbOf(a)).slice(0, 3),
  );
});

test("a text that is whole ends where the model wants a full stop", async () => {
  const { model: scripted } = scriptedModel([["paris", "."]], ["i", "a"]);
  expect(await scripted.generate("x", { pattern: "[a-z]+", rules: [() => ({ biases: [[3, 9]] })] })).toMatchObject({
    text: "paris",
    warnings: [],
  });
});

test.each([...SEARCHES, { beams: 1 }])("%j puts phrases in strings, at any limit", async (search) => {
  const options = { schema: SCHEMA, require: ["cat", 'a "b"'], forbid: ["age", "x"] };
  const least = await leastLimit(options);
  for (const maxNewTokens of [least, least + 1, least + 5, least + 30]) {
    const { text, value, constraints, tokens } = await model.generate("x", { ...search, ...options, maxNewTokens });
    const strings = JSON.stringify(value)
      .match(/(?<=[:,[])"(\\.|[^"])*"(?!:)/g)
      .map((each) => JSON.parse(each));
    const count = (phrase) => occurrences(strings.join("|").replace(/\s/g, " "), phrase);
    expect([validate(value), tokens <= maxNewTokens], text).toEqual([true, true]);
    expect(
      ["cat", 'a "b"', "age", "x"].map((phrase) => count(phrase) > 0),
      text,
    ).toEqual([true, true, false, false]);
    expect(constraints.map(({ start, end }) => text.slice(start, end).replace(/( |\\[nrtf])+/g, " "))).toEqual([
      "cat",
      'a \\"b\\"',
    ]);
  }
});

test.each(SEARCHES)("%j keeps numbers and names to the source", async (search) => {
  for (const source of ["Bob is 47, not 3.", "61 or 7", "AB 88"]) {
    const { value, text } = await model.generate(source, {
      ...search,
      schema: SCHEMA,
      grounded: true,
      maxNewTokens: 50,
    });
    expect(validate(value)).toBe(true);
    const words = source.toLowerCase().match(/\w+/g);
    for (const fact of text.replace(/\\./g, " ").match(/\d+|[a-z]*[A-Z][a-zA-Z]*/g))
      expect(words, text).toContain(fact.toLowerCase());
  }
});

test.each([
  [{ schema: { type: "integer" }, require: ["cat"] }, "fits `schema` and also obeys `require`. Make room"],
  [{ schema: SCHEMA, grounded: true }, "fits `schema` and also obeys `grounded`. Loosen it, let"],
  [{ pattern: "cat", forbid: ["cat"] }, "fits `pattern` and also obeys `forbid`. Loosen it, or"],
  [{ choice: ["a", "b"], require: ["cat"], forbid: ["a"] }, "fits `choice` and also obeys `require` and `forbid`."],
  [{ pattern: "a+", prefix: "b" }, "begins with the `prefix`"],
  [{ pattern: "a", choice: ["a"] }, "cannot go with `choice`"],
  [{ schema: true, maxChars: 9 }, "cannot go with `maxChars`"],
  [{ schema: true, grounded: true, checker: "overlap" }, "Remove `checker`"],
  [{ pattern: "é" }, 'cannot write "é"'],
  [{ choice: ["a", "é"] }, 'cannot write the choice "é"'],
  [{ schema: z.date() }, "cannot be written as JSON Schema"],
  [{ schema: "{}" }, "`schema` must be a JSON Schema"],
  [{ choice: [] }, "`choice` must be a list"],
])("refusal %#, before the model runs", async (options, message) => {
  const { steps } = stats;
  await expect(model.generate("no number", options)).rejects.toThrow(message);
  expect(stats.steps).toBe(steps);
});

test.each(SEARCHES)("%j stays valid where a rule bans the only way on", async (search) => {
  const rules = [() => ({ banned: [..."0123456789"].map((digit) => pieces.indexOf(digit)) })];
  const result = await model.generate("x", { ...search, schema: SCHEMA, rules });
  expect([validate(result.value), codesOf(result)]).toEqual([true, ["SHAPE_CLOSED_EARLY"]]);
});

test("past a dead end the model writes again", async () => {
  const rules = [() => ({ banned: [pieces.indexOf("0"), pieces.indexOf("1")] })];
  const texts = await Promise.all(
    [..."abcd"].map((source) => model.generate(source, { pattern: "[01][a-z]{6}", rules })),
  );
  expect(new Set(texts.map(({ text }) => text)).size).toBe(4);
});

test("a grounded number gets no sign or exponent that the source lacks", async () => {
  const options = { schema: { type: "number" }, grounded: true, beams: 16, best: 16 };
  const valuesFor = async (source) => {
    const { text, alternatives } = await model.generate(source, options);
    return [text, ...alternatives.map((each) => each.text)].sort();
  };
  expect(await valuesFor("It had 5 and 7.")).toEqual(["5", "7"]);
  expect(await valuesFor("It fell to -5.")).toEqual(["-5", "5"]);
});

test("a checkpoint's minimum length and n-gram ban give way, and its markers are counted", async () => {
  const config = {
    min_length: 30,
    no_repeat_ngram_size: 1,
    forced_bos_token_id: WORDS.length + 1,
    forced_eos_token_id: 0,
  };
  const marked = tableModel([...WORDS, ""], scrambled(WORDS.length + 2), config).model;
  const pattern = "[ab]{5}c?";
  const maxNewTokens = await leastLimit({ pattern }, marked);
  expect(maxNewTokens).toBe(7);
  expect((await marked.generate("x", { pattern, maxNewTokens })).text).toMatch(/^[ab]{5}$/);
  expect(await marked.generate("x", { pattern })).toMatchObject({ finish: "eos", warnings: [] });
});

test("a Standard Schema gives the value its type, defaults and transforms", async () => {
  const schema = z.object({ size: z.enum(["ab", "cd"]).transform(({ length }) => length), n: z.literal(3).default(3) });
  const { value } = await model.generate("x", { schema });
  expectTypeOf(value).toEqualTypeOf<{ size: number; n: 3 }>();
  expect(value).toEqual({ size: 2, n: 3 });
  const edited = z.toJSONSchema(z.object({ a: z.string() }));
  edited.properties.a = { enum: ["cat"] };
  expect((await model.generate("x", { schema: edited })).value).toEqual({ a: "cat" });
  const refined = z.boolean().refine(() => false, "never");
  await expect(model.generate("x", { schema: refined })).rejects.toMatchObject({ code: "VALUE_REJECTED" });
});

test("spans come from `phrasesFrom`, and each request has its own", async () => {
  const schema = { type: "string", "x-from-source": true, minLength: 4 };
  for (const phrasesFrom of ["the cat", "a name"]) {
    const { value } = await model.generate(`prompt: ${phrasesFrom}`, { schema, phrasesFrom });
    expect([phrasesFrom, "name"]).toContain(value);
  }
});

test("choices are ranked by their whole probability, the end included", async () => {
  const choice = ["cat", "cats", "b", "name 1", "b"];
  const spelt = { cat: ["cat"], cats: ["cat", "s"], b: ["b"], "name 1": ["name", " ", "1"] };
  const chances = Object.entries(spelt)
    .map(([text, own]) => [text, Math.exp(score([...own.map((each) => pieces.indexOf(each)), 0], "x"))])
    .sort((a, b) => b[1] - a[1]);
  const total = chances.reduce((sum, [, chance]) => sum + chance, 0);
  const result = await model.generate("x", { choice, best: 2 });
  expect(result.choices).toEqual(
    chances.map(([text, chance]) => ({
      text,
      logProb: expect.closeTo(Math.log(chance), 4),
      share: expect.closeTo(chance / total, 4),
    })),
  );
  expect([result.text, result.alternatives[0].text]).toEqual([chances[0][0], chances[1][0]]);
  expect((await model.generate("x", { choice, forbid: [result.text] })).text).toBe(chances[1][0]);

  const draws = await Promise.all(
    Array.from({ length: 400 }, (_, seed) => model.generate("x", { choice, sample: true, seed })),
  );
  expect(draws.filter(({ text }) => text === result.text).length / 400).toBeCloseTo(result.choices[0].share, 1);
});

test.each(["t5", "bart", "llama", "gpt2", "marian"])("a pattern and choices on %s's own tokenizer", async (name) => {
  await using real = await loadGenerator(`${import.meta.dirname}/../fixtures/models/${name}`, { threads: 1 });
  for (const pattern of [/^[a-e]{2,6} the (sea|rain)$/, /^ ?[a-e]+$/]) {
    expect((await real.generate("the rain", { pattern, maxNewTokens: 20, sample: true, seed: 1 })).text).toMatch(
      pattern,
    );
  }
  expect(["the sea", "rain"]).toContain((await real.generate("the rain", { choice: ["the sea", "rain"] })).text);
  // The space after a prompt's last word is written once, whoever brings it.
  if (name !== "llama" && name !== "gpt2") return;
  const [bare, spaced] = await Promise.all(["sea", " sea"].map((text) => real.generate("the", { choice: [text] })));
  expect([spaced.text, spaced.logProb]).toEqual([" sea", bare.logProb]);
});

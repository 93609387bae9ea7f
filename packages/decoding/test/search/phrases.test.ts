import fc from "fast-check";
import { expect, test } from "vitest";
import { occurrences, scrambled, scriptedModel, tableModel } from "./table-model.js";

const WORDS = [
  " New",
  " York",
  " Minster",
  " very",
  " good",
  " art",
  "ful",
  " st",
  "art",
  " a",
  "r",
  "t",
  ".",
  " ",
  "a",
  "",
];

test.each([[{}], [{ require: ["York"] }]])(
  "the best 3 of 3 beams differ, are ranked and score true: %j",
  async (phrases) => {
    const { model, score } = tableModel(WORDS);
    const result = await model.generate("x", { ...phrases, beams: 3, best: 3, lengthPenalty: 1, maxNewTokens: 8 });
    const outputs = [result, ...result.alternatives];
    expect(new Set(outputs.map(({ text }) => text)).size).toBe(3);
    for (const { tokenIds, logProb } of outputs) expect(logProb).toBeCloseTo(score(tokenIds, "x"), 4);
    const ranks = outputs.map(({ logProb, tokens }) => logProb / tokens);
    expect(ranks).toEqual(ranks.toSorted((a, b) => b - a));
  },
);

test("a word is met by itself, not by a longer one", async () => {
  const { model } = scriptedModel([
    [" st", "art", " art", "ful"],
    [" st", "art", " art", "."],
  ]);
  expect((await model.generate("x")).text).toBe(" start artful");
  expect(await model.generate("x", { require: ["art"] })).toMatchObject({
    text: " start art.",
    constraints: [{ phrase: "art", met: true, start: 7, end: 10 }],
  });
});

test("whatever fits is met, and nothing forbidden is written, at any width and down to the last token", async () => {
  const phrase = fc.constantFrom("New York", "York Minster", "very very good", "art", "artful", "New", "good.", "rat");
  const property = fc.asyncProperty(
    fc.array(phrase, { minLength: 1, maxLength: 5 }),
    fc.record({
      beams: fc.integer({ min: 1, max: 6 }),
      sample: fc.boolean(),
      noRepeatNgram: fc.constantFrom(0, 2),
      seed: fc.nat(),
    }),
    fc.constantFrom({}, { forced_bos_token_id: 16, forced_eos_token_id: 0, min_length: 30 }),
    fc.nat(4),
    async (require, options, config, slack) => {
      const { model } = tableModel(WORDS, undefined, config);
      const source = String(options.seed);
      const refusal = await model
        .generate(source, { require: [...require, "New York"], maxNewTokens: 1 })
        .catch((error) => error);
      const maxNewTokens = Number(/needs (\d+)/.exec(refusal.message)[1]) - 2 + slack;
      const { text } = await model.generate(source, { ...options, require, forbid: ["start", "a"], maxNewTokens });
      for (const each of require) {
        expect(occurrences(text, each), text).toBeGreaterThanOrEqual(require.filter((other) => other === each).length);
      }
      expect(occurrences(text, "start") + occurrences(text, "a"), text).toBe(0);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 300 });
});

test("eight words get a wider beam and stand where the model would have them; two beams get a warning", async () => {
  const words = [..."abcdefgh"].map((letter) => ` ${letter}${letter}`);
  // A filler is always likeliest, and each word is plausible at one place only.
  const logits = (tokens) => [
    tokens.length >= 24 ? 9 : -20,
    0,
    ...words.map((_, i) => (tokens.length === 3 * i + 1 ? -3 : -12)),
  ];
  const { model } = tableModel([" so", ...words], logits);
  const require = words.map((word) => word.trim());

  const roomy = await model.generate("x", { require });
  expect(roomy.text).toBe(words.map((word) => ` so${word} so`).join(""));
  expect(roomy.warnings).toEqual([]);
  const narrow = await model.generate("x", { require, beams: 2 });
  expect(narrow.constraints.every(({ met }) => met)).toBe(true);
  expect([...new Set(narrow.warnings.map(({ code }) => code))]).toEqual(["NARROW_BEAM", "PHRASE_MISFIT"]);
});

test("a required phrase outranks the ban on repeated trigrams", async () => {
  const { model } = tableModel(WORDS);
  const phrase = "very very good very very good";
  expect((await model.generate("x", { require: [phrase], noRepeatNgram: 3, maxNewTokens: 12 })).text).toContain(phrase);
});

test.each([
  [{ require: ["New York", "York Minster"], maxNewTokens: 3 }, "CANNOT_FIT", /limited to 3 tokens but needs 4/],
  [
    { require: ["New York"], forbid: ["York"] },
    "CONFLICTING_OPTIONS",
    /"New York" is required, but "York" is forbidden/,
  ],
  [{ require: [" "] }, "INVALID_OPTION", /blank/],
  [{ require: [[]] }, "INVALID_OPTION", /alternatives/],
  [{ forbid: [""] }, "INVALID_OPTION", /blank/],
  [{ require: ["東京"] }, "UNSPELLABLE_PHRASE", /"東京"/],
  [{ require: ["a ë"] }, "UNSPELLABLE_PHRASE", /the "ë" of "a ë"/],
])("%j is refused before any model work", async (options, code, message) => {
  const { model, stats } = tableModel(WORDS);
  await expect(model.generate("x", options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(stats.mostTrees).toBe(0);
});

test("a forbidden word is absent in every spelling, from all of the best", async () => {
  const eager = (tokens, source) =>
    scrambled(WORDS.length + 1, 2)(tokens, source).map(
      (logit, token) => logit + (/^ ?(a|r|t|art)?$/.test(WORDS[token - 1]) ? 3 : 0),
    );
  const { model } = tableModel(WORDS, eager);
  let unguarded = 0;
  for (const options of [
    { beams: 8, best: 8 },
    { sample: true, best: 30, seed: 1 },
    { sample: true, beams: 4, best: 4, seed: 1 },
    {},
  ]) {
    const count = async (forbid) => {
      const result = await model.generate("x", { ...options, forbid, maxNewTokens: 30 });
      return [result, ...result.alternatives].reduce((sum, { text }) => sum + occurrences(text, "art"), 0);
    };
    unguarded += await count([]);
    expect(await count(["art"])).toBe(0);
  }
  expect(unguarded).toBeGreaterThan(20);
});

test.each([1, 3])("with %i beams, a forbidden word may begin a longer one, but is not forced to", async (beams) => {
  const longer = scriptedModel([
    [" art", "ful", "."],
    [" good", "."],
  ]).model;
  expect((await longer.generate("x", { forbid: ["art"], beams })).text).toBe(" artful.");
  const whole = scriptedModel(
    [
      [" art", "."],
      [" good", "."],
    ],
    ["ful"],
  ).model;
  expect((await whole.generate("x", { forbid: ["art"], beams })).text).toBe(" good.");
});

test("many forbidden words leave the best one that is allowed", async () => {
  const words = Array.from({ length: 200 }, (_, index) => ` w${index}`);
  const { model } = tableModel(words, (tokens) => [
    tokens.length > 0 ? 5 : -99,
    ...words.map((_, index) => -index / 10),
  ]);
  expect((await model.generate("x", { forbid: words.slice(0, 150) })).text).toBe(" w150");
});

test("a nucleus that holds only a forbidden word gives way to the next", async () => {
  const { model } = tableModel([" art", " good"], (tokens) => (tokens.length > 0 ? [20, 0, 0] : [-20, 10, 0]));
  expect((await model.generate("x", { forbid: ["art"], sample: true, topP: 0.9, seed: 1 })).text).toBe(" good");
});

test("outputs that differ only by a space before a stop count once", async () => {
  const { model } = scriptedModel([
    [" good", "."],
    [" good", " ."],
    [" art", "."],
  ]);
  expect((await model.generate("x", { beams: 3, best: 2 })).alternatives[0].text).toBe(" art.");
});

test("a phrase that begins with a token for its space has a bank for that token", async () => {
  const words = [" so", " ", "Rome", ...[..."abcdefghijklmnop"].map((letter) => ` ${letter}`)];
  // The space is unlikelier than any filler, and the name is plausible after it at the third place alone.
  const { model } = tableModel(words, (tokens) => [
    tokens.length >= 6 ? 9 : -20,
    0,
    tokens.length === 2 ? -6 : -15,
    tokens.length === 3 && tokens[2] === 2 ? 9 : -25,
    ...words.slice(3).map(() => -4),
  ]);
  expect((await model.generate("x", { require: ["Rome"] })).text).toBe(" so so Rome so so");
});

test("a costly phrase is not put off behind padding that waters its cost down", async () => {
  // The model ends after three words. Past that point it is sure of " so", for ever.
  const { model } = tableModel([" a", " b", " so", " Rome"], (tokens) => {
    const placed = tokens.includes(4);
    if (tokens.length < 3 || (placed && tokens.length < 4)) return [-9, 0, -1, -9, -12];
    return placed || tokens.length === 3 ? [0, -9, -9, -3, -14] : [-9, -9, -9, 0, -14];
  });
  const { text, finish } = await model.generate("x", { require: ["Rome"], maxNewTokens: 60 });
  expect(text).toMatch(/Rome/);
  expect(occurrences(text, "so"), text).toBeLessThan(3);
  expect(finish).toBe("eos");
});

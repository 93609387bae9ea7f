// Length in characters and sentences, and a prefix.
import fc from "fast-check";
import { expect, test } from "vitest";
import { occurrences, scrambled, scriptedModel, tableModel } from "./table-model.js";

const tokensOf = (text) => text.match(/ \w+|[.,]|\w+/g);
const STORY = " Dr. Lee paid 3.5 million. The bank was glad, and said so. Nobody else was.";
const story = () => scriptedModel([tokensOf(STORY)]).model;
const SEARCHES = [{}, { beams: 4 }, { sample: true, seed: 1 }, { sample: true, seed: 1, beams: 2 }];

test.each(SEARCHES)("%j ends at the last sentence that fits", async (search) => {
  const write = (options) => story().generate("x", { ...search, ...options });
  expect(await write({ maxChars: STORY.length })).toMatchObject({ text: STORY, finish: "eos", warnings: [] });
  const two = { text: " Dr. Lee paid 3.5 million. The bank was glad, and said so.", finish: "bound", warnings: [] };
  expect(await write({ maxChars: STORY.length - 1 })).toMatchObject(two);
  expect(await write({ maxChars: two.text.length })).toMatchObject(two);
  expect(await write({ sentences: 2 })).toMatchObject(two);
  expect(await write({ wholeSentences: true, maxNewTokens: 20 })).toMatchObject(two);
  expect((await write({ sentences: 1 })).text).toBe(" Dr. Lee paid 3.5 million.");
  expect((await write({ sentences: 3 })).text).toBe(STORY);
});

test("a sentence that is too long is closed where the model finds a full stop likeliest", async () => {
  const words = [" The", " bank", " was", " glad", ",", " and", " said", " so", "."];
  const { model } = tableModel(words, ({ length }) =>
    ["", ...words].map((word) => (word === (words[length] ?? "") ? 0 : word === "." && length === 4 ? -2 : -9)),
  );
  expect(await model.generate("x", { maxChars: 29 })).toMatchObject({ text: " The bank was glad.", warnings: [] });
});

test("a sentence ends before a line break, and at the last token that the limit allows", async () => {
  const { model } = scriptedModel([[" It", " is", " a", " mess", ".", "\n", "\n", "We", " go", "."]]);
  expect(await model.generate("x", { sentences: 1 })).toMatchObject({ text: " It is a mess.", warnings: [] });
  expect(await model.generate("x", { wholeSentences: true, maxNewTokens: 5 })).toMatchObject({
    text: " It is a mess.",
    warnings: [],
  });
});

test("a full stop that the model would never write is reported", async () => {
  const { text, warnings } = await story().generate("x", { maxChars: 16, wholeSentences: true });
  expect([text.at(-1), warnings]).toEqual([".", [expect.objectContaining({ code: "LENGTH_NOT_MET" })]]);
});

test("so is one that was only the likeliest token to fit", async () => {
  const words = [" It", " was", " a", " disaster", "."];
  const stop = words.length;
  const { model } = tableModel(words, (tokens) => {
    const next = tokens.at(-1) === stop ? 0 : tokens.length + 1;
    return Array.from({ length: stop + 1 }, (_, token) => (token === next ? 0 : token === stop ? -8 : -30));
  });
  const { warnings } = await model.generate("x", { maxChars: 12, wholeSentences: true });
  expect(warnings).toEqual([expect.objectContaining({ code: "LENGTH_NOT_MET" })]);
});

test("a beam's output that fits is the one that it gives with no limit", async () => {
  const words = [" The", " red", " fox", " ran", "."];
  const noise = scrambled(words.length + 1, 2);
  const { model } = tableModel(words, (tokens, source) =>
    noise(tokens, source).map((logit, token) => logit + 4 * Number(token === (tokens.length + 1) % 6)),
  );
  for (const source of "abcdef") {
    const free = await model.generate(source, { beams: 4, maxNewTokens: 6 });
    expect(free.finish).toBe("eos");
    expect(await model.generate(source, { beams: 4, maxChars: free.text.length })).toMatchObject({
      text: free.text,
      finish: "eos",
    });
  }
});

test("the filter waives phrases, and not the count of sentences", async () => {
  const { model } = scriptedModel([tokensOf(" It ran."), tokensOf(" It ran. We sat.")], [" fox"]);
  const options = { sentences: 2, require: ["fox"], enforce: "filter" };
  expect(await model.generate("x", options)).toMatchObject({ text: " It ran. We sat.", warnings: [] });
});

test("a number is not cut at its point, nor a name at its title", async () => {
  for (let maxChars = 8; maxChars < 26; maxChars++) {
    expect((await story().generate("x", { maxChars })).text).not.toMatch(/(3|Dr)\.$/);
  }
});

test("the checkpoint's minimum length gives way, and the caller's does not", async () => {
  const { model } = tableModel(
    [" a", "."],
    ({ length }) => [length % 2 ? -9 : 3, length % 2 ? -9 : 0, length % 2 ? 0 : -9],
    {
      min_length: 30,
      begin_suppress_tokens: [0],
    },
  );
  expect((await model.generate("x", { maxChars: 100 })).text).toBe(" a.");
  expect((await model.generate("x", { maxChars: 100, minNewTokens: 4 })).text).toBe(" a. a.");
});

test("too few sentences, or none that is whole, get a warning", async () => {
  const short = await story().generate("x", { sentences: 3, maxChars: 60 });
  expect(short.text).toBe(" Dr. Lee paid 3.5 million. The bank was glad, and said so.");
  expect(short.warnings).toEqual([{ code: "LENGTH_NOT_MET", message: expect.stringMatching(/Only 2 of the 3/) }]);
  const endless = await scriptedModel([tokensOf(" one two three four")]).model.generate("x", { maxChars: 10 });
  expect(endless).toMatchObject({ text: " one two", warnings: [{ code: "LENGTH_NOT_MET" }] });
});

test("whatever the model, the text is within its limit, whole, and has its prefix and phrases", async () => {
  const words = [" The", " red", " fox", "es", " ran", " Zoë", " 🎉", ".", ","];
  const { model } = tableModel(words, scrambled(words.length + 1, 4));
  const options = fc.record(
    {
      maxChars: fc.integer({ min: 22, max: 60 }),
      require: fc.subarray(["Zoë", "red fox"]),
      prefix: fc.constantFrom("The", "The ran"),
      beams: fc.integer({ min: 1, max: 6 }),
      allocation: fc.constant("dba"),
    },
    { requiredKeys: ["maxChars"] },
  );
  const property = fc.asyncProperty(fc.string({ minLength: 1 }), options, async (source, given) => {
    const { text, warnings } = await model.generate(`x${source}`, { ...given, wholeSentences: true });
    expect(text.length).toBeLessThanOrEqual(given.maxChars);
    expect(text.trim().startsWith(given.prefix ?? "")).toBe(true);
    for (const phrase of given.require ?? []) expect(occurrences(text, phrase), text).toBeGreaterThan(0);
    if (!text.trim().endsWith(".")) expect(warnings.map(({ code }) => code)).toContain("LENGTH_NOT_MET");
  });
  await fc.assert(property, { numRuns: 200, seed: 1 });
});

test("a prefix is written at no cost, may hold a phrase and a fact, and opens a plan", async () => {
  const { model, score } = tableModel([" The", " Lee", " ran", "."]);
  const options = { prefix: "The Lee ", maxNewTokens: 6, require: ["Lee"], grounded: true, checker: "none" };
  const { text, tokenIds, logProb, constraints } = await model.generate("x", options);
  expect(text).toMatch(/^ The Lee/);
  expect(logProb).toBeCloseTo(score(tokenIds, "x") - score([1, 2], "x"), 4);
  expect(constraints).toMatchObject([{ start: 5, cost: 0 }]);
  const structure = { plan: ["a", "a"], guide: (all) => all.map(() => ({ a: 1 })), openers: { a: ["ran"] } };
  expect((await model.generate("x", { prefix: "Lee ran.", structure })).sentences[0].text).toMatch(/^Lee ran\./);
});

test.each([
  [{ maxChars: 7, require: ["bank", "Lee"] }, "CANNOT_FIT", /limited to 7 characters.* takes 8/],
  [{ maxChars: 5, prefix: "The bank" }, "CANNOT_FIT", /takes 8/],
  [{ maxNewTokens: 1, prefix: "The bank" }, "CANNOT_FIT", /the prefix takes 2/],
  [{ prefix: "The bank", forbid: ["bank"] }, "CONFLICTING_OPTIONS", /forbidden/],
  [{ prefix: "Lee paid. The bank", sentences: 1 }, "CONFLICTING_OPTIONS", /more than the 1/],
  [{ maxChars: 40, structure: { plan: ["a"], guide: () => [] } }, "CONFLICTING_OPTIONS", /plan/],
  [{ prefix: "Lee paid. The", structure: { plan: ["a"], guide: () => [] } }, "CONFLICTING_OPTIONS", /more than the 1/],
  [{ prefix: "東京" }, "UNSPELLABLE_PHRASE", /prefix/],
  [{ sentences: 2, structure: { plan: ["a"], guide: () => [] } }, "CONFLICTING_OPTIONS", /plan/],
])("%j is refused before the model runs", async (options, code, message) => {
  const { model, stats } = scriptedModel([tokensOf(STORY)]);
  await expect(model.generate("x", options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(stats.calls).toEqual([]);
});

// Streaming from each search, stop texts and the time limit.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { loadGenerator } from "../../src/index.js";
import { occurrences, scriptedModel, tableModel } from "./table-model.js";

const WORDS = [" The", " cat", " sat", "s", " on", " a", " mat", ".", ",", " It", " art", "ful", "\n", ..." acnot"];
const guide = (sentences) => sentences.map((text) => (text.includes("cat") ? { a: 0.9, b: 0.1 } : { a: 0.1, b: 0.9 }));
const scorer = (at) => ({ at, score: (items) => items.map(({ text }) => (text.includes("mat") ? 0.01 : 1)) });

async function piecesOf(stream) {
  const pieces = [];
  for await (const { text } of stream) pieces.push(text);
  return pieces;
}

const SEARCHES = {
  greedy: {},
  sampling: { sample: true, seed: 1 },
  beam: { beams: 3 },
  "beam with alternatives": { beams: 3, best: 3, lengthPenalty: 0 },
  phrases: { require: ["cat", "mat"] },
  "forbidden phrases": { forbid: ["art", "cat", "a mat"] },
  "a length": { maxChars: 60, wholeSentences: true },
  "a beam with a length": { maxChars: 70, beams: 3 },
  "a stop": { stop: ["t. It", "ful\n"] },
  "a plan": { structure: { plan: ["a", "b", "a"], guide, keep: 2 }, minNewTokens: undefined, maxNewTokens: 90 },
  "a sentence scorer": { scorers: [scorer("sentence")] },
  "a pattern": { pattern: "( cat| sat| on){12}", minNewTokens: undefined },
};
const AT_THE_END = {
  "several samples": { sample: true, seed: 1, best: 2 },
  "an output scorer": { scorers: [scorer("output")] },
};

test.each(Object.entries({ ...SEARCHES, ...AT_THE_END }))("the pieces of %s add up to its text", async (name, own) => {
  const { model } = tableModel(WORDS);
  let most = 0;
  for (let source = 0; source < 25; source++) {
    const options = { minNewTokens: 16, maxNewTokens: 30, ...own };
    const stream = model.stream(`source ${source}`, options);
    const pieces = await piecesOf(stream);
    expect(await stream.result).toEqual(await model.generate(`source ${source}`, options));
    expect(pieces.join("")).toBe((await stream.result).text);
    most = Math.max(most, pieces.length);
  }
  expect(most > 1).toBe(name in SEARCHES);
});

test.each(["t5", "bart", "llama", "gpt2", "marian", "qwen2"])("%s's tokenizer takes no piece back", async (name) => {
  await using model = await loadGenerator(`${import.meta.dirname}/../fixtures/models/${name}`, { threads: 1 });
  for (let seed = 0; seed < 30; seed++) {
    const stop = seed % 3 === 0 ? ["e t", "s."] : undefined;
    const stream = model.stream("the rain", {
      sample: true,
      beams: 1,
      temperature: 50,
      topK: 0,
      seed,
      maxNewTokens: 40,
      stop,
    });
    const pieces = await piecesOf(stream);
    expect(pieces.join("")).toBe((await stream.result).text);
    expect(pieces.every((piece) => piece.isWellFormed())).toBe(true);
  }
});

test("a text that is written sentence by sentence comes so", async () => {
  const { model } = tableModel(WORDS);
  const stream = model.stream("One. Two is here.\n\nThree. Four!", {
    by: "sentence",
    minNewTokens: 2,
    maxNewTokens: 30,
  });
  expect((await piecesOf(stream)).join("")).toBe((await stream.result).text);
});

test("leaving the loop stops the work", async () => {
  const { model, stats, trees } = tableModel(WORDS);
  const stream = model.stream("x", { minNewTokens: 500, maxNewTokens: 500 });
  for await (const _ of stream) break;
  await expect(stream.result).rejects.toMatchObject({ name: "AbortError" });
  await vi.waitFor(() => expect(trees.size).toBe(0));
  expect(stats.steps).toBeLessThan(10);
});

test("a reader who waits holds nothing up, and an error reaches the loop", async () => {
  const { model } = tableModel(WORDS);
  const stream = model.stream("x", { minNewTokens: 50, maxNewTokens: 50 });
  const { text } = await stream.result;
  expect(await piecesOf(stream)).toEqual([text]);
  await expect(piecesOf(model.stream(" "))).rejects.toMatchObject({ code: "EMPTY_SOURCE" });
});

test.each([{}, { beams: 3 }])("%j ends before a stop text, across tokens and within them", async (search) => {
  const { model, stats } = scriptedModel([[" The", " cat", " sat", " on", " a", " mat", "."]]);
  const write = (...stop) => model.generate("x", { ...search, stop });
  expect(await write("at o", "mat")).toMatchObject({ text: " The cat s", finish: "stop", tokens: 4, warnings: [] });
  expect(await write("dog")).toMatchObject({ text: " The cat sat on a mat.", finish: "eos" });
  const { tokenLogProbs } = await model.generate("x", { ...search, stop: ["at on a"], tokenLogProbs: 0 });
  expect(tokenLogProbs.map(({ text }) => text)).toEqual([" The", " cat", " sat"]);
  const before = stats.steps;
  expect((await write("The")).text).toBe(" ");
  if (!search.beams) expect(stats.steps - before).toBe(1);
});

test("a required phrase comes before the stop", async () => {
  const { model } = tableModel(WORDS);
  for (const source of "abcdef") {
    const { text } = await model.generate(source, { stop: ["."], require: ["mat"] });
    expect([occurrences(text, "mat") > 0, text.includes(".")]).toEqual([true, false]);
  }
  const { text } = await scriptedModel([
    [" a", " mat", "."],
    [" a", " mat", "!", " t", "."],
  ]).model.generate("x", { stop: ["t."], require: ["mat"] });
  expect(text).toBe(" a mat! ");
  await expect(model.generate("x", { stop: ["a"], require: ["mat"] })).rejects.toThrow("holds a text of `stop`");
});

test.each([
  [{}, /./],
  [{ beams: 3, require: ["a mat", "artful"] }, /^(?=.*a mat)(?=.*artful)/s],
  [{ pattern: "( cat| sat){200}\\.", minNewTokens: undefined }, /^( cat| sat){200}\.$/],
  [{ structure: { plan: Array(9).fill("a"), guide }, require: ["artful"], minNewTokens: undefined }, /artful/],
])("out of time, %j writes what it owes and ends", async (own, wanted) => {
  const { model, engine } = tableModel(WORDS);
  const { step } = engine;
  engine.step = (rows) => sleep(10).then(() => step(rows));
  const stream = model.stream("x", { minNewTokens: 600, maxNewTokens: 900, maxTime: 0.03, ...own });
  const [pieces, { text, finish, tokens, warnings }] = [await piecesOf(stream), await stream.result];
  expect([finish, warnings.find(({ code }) => code === "OUT_OF_TIME")?.code, pieces.join("")]).toEqual([
    "time",
    "OUT_OF_TIME",
    text,
  ]);
  expect(text).toMatch(wanted);
  expect(tokens).toBeLessThan(300);
});

test("each token's log-probability is the model's own", async () => {
  const { model, score, pieces } = tableModel(WORDS);
  const { tokenIds, tokenLogProbs } = await model.generate("x", {
    tokenLogProbs: 2,
    beams: 2,
    minNewTokens: 4,
    maxNewTokens: 4,
  });
  const after = (at, token) => score([...tokenIds.slice(0, at), token], "x") - score(tokenIds.slice(0, at), "x");
  const scored = (at, token) => ({ text: pieces[token], logProb: expect.closeTo(after(at, token), 4) });
  const likeliest = (at) => [...pieces.keys()].sort((a, b) => after(at, b) - after(at, a)).slice(0, 2);
  expect(tokenLogProbs).toMatchObject(
    tokenIds.map((token, at) => ({ ...scored(at, token), top: likeliest(at).map((each) => scored(at, each)) })),
  );
});

import { expect, test } from "vitest";
import { EngineGenerator } from "../../src/generation/generator.js";
import { Admission } from "../../src/runtime/admission.js";
import { scrambled, tableModel } from "./table-model.js";

const WORDS = [" a", " b", " c", " d", " e", "."];
const collect = async (outcomes) => {
  const all = [];
  for await (const outcome of outcomes) all.push(outcome);
  return all;
};

test("inputs share steps, and each gets the output that it gets alone", async () => {
  const inputs = [
    { source: "x", require: ["a b"] },
    { source: "long ".repeat(100), require: ["e"], minNewTokens: 30 },
    { source: "y", sample: true, seed: 7, minNewTokens: 20 },
  ];
  const alone = tableModel(WORDS);
  const expected = [];
  for (const { source, ...own } of inputs)
    expected.push(await alone.model.generate(source, { maxNewTokens: 40, ...own }));
  const together = tableModel(WORDS);
  expect(await collect(together.model.generateMany(inputs, { maxNewTokens: 40 }))).toEqual(expected);
  expect(together.stats.steps).toBeLessThanOrEqual(41);
  expect(alone.stats.steps).toBeGreaterThan(60);
  expect(together.trees.size).toBe(0);
});

test("equal requests share a row, and the slots of dropped beams are used again", async () => {
  const samples = tableModel(WORDS);
  await samples.model.generate("x", { sample: true, topK: 1, best: 8, minNewTokens: 10, maxNewTokens: 10 });
  expect(samples.stats.rows).toBe(10);
  const beam = tableModel(WORDS);
  await beam.model.generate("x", { beams: 4, minNewTokens: 200, maxNewTokens: 200, speculate: false });
  expect(beam.stats.rows).toBe(1 + 199 * 4);
  expect(beam.stats.mostSlots).toBeLessThan(300);
});

test("an input that breaks a step fails alone", async () => {
  const logits = (tokens, source) =>
    scrambled(7)(tokens, source).map((logit) => (source.length === 3 && tokens.length === 2 ? Number.NaN : logit));
  const { model } = tableModel(WORDS, logits);
  const options = { beams: 2, minNewTokens: 6, maxNewTokens: 6 };
  const [good, bad] = await Promise.allSettled(["ok", "bad"].map((source) => model.generate(source, options)));
  expect(bad.reason.message).toMatch(/not finite/);
  expect(good.value).toEqual(await model.generate("ok", options));
});

test("a stream is read as it is used, with a bounded number in flight, and a bad input fails alone", async () => {
  const { model, stats } = tableModel(WORDS);
  let read = 0;
  function* endless() {
    for (;;) yield ++read === 2 ? "" : `input ${read}`;
  }
  const codes = [];
  for await (const { error } of model.generateMany(endless(), { maxNewTokens: 5 })) {
    if (codes.push(error?.code) === 3) break;
  }
  expect(codes).toEqual([undefined, "EMPTY_SOURCE", undefined]);
  expect(read).toBeLessThan(140);
  expect(stats.mostTrees).toBeLessThanOrEqual(32);
});

test("an abort lands within a step and frees the tree", async () => {
  const controller = new AbortController();
  const { model, stats, trees } = tableModel(WORDS, (tokens, source) => {
    if (tokens.length === 4) controller.abort();
    return scrambled(7)(tokens, source);
  });
  await expect(model.generate("x", { minNewTokens: 50, signal: controller.signal })).rejects.toMatchObject({
    name: "AbortError",
  });
  await expect.poll(() => trees.size).toBe(0);
  expect(stats.steps).toBe(5);
});

test("disposal rejects calls under way and later ones", async () => {
  const { model } = tableModel(WORDS);
  const running = expect(model.generate("x", { minNewTokens: 50 })).rejects.toMatchObject({ code: "DISPOSED" });
  await model.dispose();
  await running;
  await expect(model.generate("x")).rejects.toMatchObject({ code: "DISPOSED" });
});

test("an input's undefined option leaves the shared one in force", async () => {
  const [{ constraints }] = await collect(
    tableModel(WORDS).model.generateMany([{ source: "x", require: undefined }], { require: ["e"] }),
  );
  expect(constraints).toMatchObject([{ phrase: "e", met: true }]);
});

test.each([undefined, 32])(
  "beside 200 articles, with a batch of %s, a call joins within two steps and one article",
  async (batch) => {
    const { engine, facts, stats } = tableModel(WORDS);
    const model = new EngineGenerator(engine, facts, batch);
    const articles = Array.from({ length: 200 }, (_, at) => `${at} `.padEnd(900, "x"));
    const calls = new Map();
    // Every seventh call to the engine, whether an opening or a step, is the moment at which a short call comes.
    for (const method of ["open", "step"]) {
      const work = engine[method];
      engine[method] = (...args) => {
        const length = calls.size + 1;
        if (stats.calls.length % 7 === 0 && length <= 20) {
          calls.set(length, [stats.calls.length, model.generate("y".repeat(length), { maxNewTokens: 2 })]);
        }
        return work(...args);
      };
    }
    const outcomes = await collect(model.generateMany(articles, { minNewTokens: 12, maxNewTokens: 12 }));
    expect(outcomes.filter(({ tokens }) => tokens === 12)).toHaveLength(200);
    expect(calls.size).toBe(20);
    for (const [length, [asked, result]] of calls) {
      await result;
      const waited = stats.calls.slice(
        asked,
        stats.calls.findIndex((each) => Array.isArray(each) && each.includes(length)),
      );
      expect(waited.filter(Array.isArray).length).toBeLessThanOrEqual(2);
      expect(waited.filter((each) => each === 900).length).toBeLessThanOrEqual(1);
    }
  },
);

test("rows go on beside calls that never let up", async () => {
  const { engine, facts } = tableModel(WORDS);
  const model = new EngineGenerator(engine, facts, 2);
  let streaming = true;
  const callers = Array.from({ length: 4 }, async () => {
    while (streaming) await model.generate("y", { maxNewTokens: 1 });
  });
  expect(await collect(model.generateMany(["a", "b", "c"], { maxNewTokens: 5 }))).toHaveLength(3);
  streaming = false;
  await Promise.all(callers);
});

test("an input that is aborted while it waits for a place leaves the line at once", async () => {
  const admission = new Admission({ inputs: 1, tokens: Infinity, bytes: Infinity });
  const [running, leaving, next] = [1, 2, 3].map((tokens) => ({ lane: "call", tokens, bytes: 0 }));
  const controller = new AbortController();
  await admission.enter(running);
  const [left, entered] = [admission.enter(leaving, controller.signal), admission.enter(next)];
  controller.abort();
  await expect(left).rejects.toMatchObject({ name: "AbortError" });
  admission.leave(running);
  await expect(entered).resolves.toBeUndefined();
});

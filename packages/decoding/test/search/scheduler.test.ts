import { expect, test } from "vitest";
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
  await beam.model.generate("x", { beams: 4, minNewTokens: 200, maxNewTokens: 200 });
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

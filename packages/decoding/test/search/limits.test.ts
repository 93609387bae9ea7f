// Limits that bind the work, and work that follows its size.
import { expect, test } from "vitest";
import { EngineGenerator } from "../../src/generation/generator.js";
import { EOS, occurrences, scrambled, tableModel } from "./table-model.js";

const wordsUpTo = (count) => Array.from({ length: count }, (_, at) => `w${at}`);
const spaced = (words) => words.map((word) => ` ${word}`);
const guide = (sentences) => sentences.map(() => ({ up: 0.9, down: 0.1 }));

test("a glossary's terms count toward the limit on phrases, each once", async () => {
  const words = wordsUpTo(1500);
  const glossary = Object.fromEntries(words.map((word) => [`s${word}`, word]));
  const { model, stats } = tableModel(spaced(words.slice(0, 3)));
  const run = (terms, require = []) => model.generate("x", { glossary, require, phrasesFrom: `s${terms.join(" s")}` });
  await expect(run(words)).rejects.toMatchObject({
    code: "TOO_MANY_PHRASES",
    message: expect.stringMatching(/1500 of the glossary's terms.*256 phrases.*Set `by` to sentence/),
  });
  await expect(run(words.slice(1, 257), ["w0"])).rejects.toMatchObject({ code: "TOO_MANY_PHRASES" });
  expect(stats.steps).toBe(0);
  expect((await run(Array(1500).fill("w1"))).constraints).toMatchObject([{ phrase: "w1", met: true }]);
});

test("as many phrases as the limit allows are all met, and extracted ones past it are dropped with one warning", async () => {
  const words = wordsUpTo(300);
  const { text, constraints, warnings } = await tableModel(spaced(words)).model.generate("x", {
    require: words.slice(0, 6),
    extract: () => words,
    beams: 4,
    maxNewTokens: 256,
  });
  expect(constraints).toHaveLength(256);
  expect(words.filter((word) => occurrences(text, word))).toEqual(words.slice(0, 256));
  expect(warnings.filter(({ code }) => code === "PHRASE_DROPPED")).toEqual([
    { code: "PHRASE_DROPPED", message: expect.stringContaining("last 44 extracted") },
  ]);
});

function withBudget(megabytes) {
  const { engine, facts, stats } = tableModel([" a", " b", "."]);
  const memory = { bytes: megabytes * 1e6, tokenBytes: 10_000 - 512, rowBytes: 0 };
  return { model: new EngineGenerator(engine, { ...facts, memory }), stats };
}

test.each([
  // 10 kB a token: the first hypothesis's 200, and 96 for each of the others.
  [{ beams: 11 }, /11 hypotheses of up to 200 tokens.* 12 MB.* is 10 MB.*`beams`/],
  [{ sample: true, best: 6 }, /6 hypotheses.* 12 MB.*`best`/],
  [{ structure: { plan: ["up", "up"], guide, options: 4, keep: 2 } }, /16 hypotheses.* 17 MB.*`keep`/],
])("%j is refused with the numbers, before any work, and runs in a larger budget", async (options, message) => {
  const { model, stats } = withBudget(10);
  await expect(model.generate("x", { maxNewTokens: 200, ...options })).rejects.toMatchObject({
    code: "OVER_MEMORY_BUDGET",
    message: expect.stringMatching(message),
  });
  expect(stats.calls).toEqual([]);
  expect((await withBudget(17).model.generate("x", { maxNewTokens: 200, ...options })).tokens).toBeGreaterThan(0);
});

test("inputs that fit the budget only apart take turns", async () => {
  const { model, stats } = withBudget(5);
  await Promise.all(wordsUpTo(6).map((source) => model.generate(source, { minNewTokens: 9, maxNewTokens: 200 })));
  expect(stats.mostTrees).toBe(2);
});

/** A beam over every continuation of every hypothesis. */
function plainBeam(logits, width, length) {
  let beam = [{ tokens: [], score: 0 }];
  while (beam[0].tokens.length < length) {
    const grown = beam.flatMap(({ tokens, score }) => {
      const row = logits(tokens, [120]).map(Math.fround);
      const mass = Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0));
      return row.map((logit, token) => ({ tokens: [...tokens, token], score: score + logit - mass }));
    });
    beam = grown
      .filter(({ tokens }) => tokens.at(-1) !== EOS)
      .sort((a, b) => b.score - a.score)
      .slice(0, width);
  }
  return beam.map(({ tokens }) => tokens);
}

test("a wide beam is exact where its best moves all come from a late row", async () => {
  const noise = scrambled(401, 0.1);
  // After the first token, the model would end nearly every hypothesis, which `minNewTokens` bans.
  const logits = (tokens, source) =>
    noise(tokens, source).map((logit, token) => {
      if (tokens.length === 0) return logit - token;
      return token === EOS && tokens.at(-1) !== 40 ? 60 : logit;
    });
  const { model, stats } = tableModel(spaced(wordsUpTo(400)), logits);
  const result = await model.generate("x", { beams: 64, best: 64, minNewTokens: 2, maxNewTokens: 2 });
  const outputs = [result, ...result.alternatives].map(({ tokenIds }) => tokenIds);
  expect(outputs).toEqual(plainBeam(logits, 64, 2));
  expect(new Set(outputs.map(([first]) => first))).toEqual(new Set([40]));
  expect(stats.rows).toBe(1 + 64 + 1);
});

test("only a window on a long source is tokenised, and the model reads the same", async () => {
  const { model, facts } = tableModel([" a", " b"]);
  const read = [];
  facts.tokenizer.encode = async (text, { maxTokens }) => {
    read.push(text.length);
    const ids = Int32Array.from(text.split(/ +/), ({ length }) => length);
    return { ids: ids.slice(0, maxTokens), dropped: Math.max(0, ids.length - maxTokens) };
  };
  // The gap hides the tokens that matter from the first window.
  const start = `a ${" ".repeat(3000)}${"bb ccc d ".repeat(10)}`;
  const options = { maxSourceTokens: 20, minNewTokens: 9, maxNewTokens: 9 };
  const long = await model.generate(start + "more ".repeat(100_000), options);
  expect(Math.max(...read)).toBeLessThan(6000);
  expect(long.warnings[0].message).toMatch(/has over \d+ tokens, and the limit is 20/);
  expect(long.logProb).toBe((await model.generate(start, options)).logProb);
});

test("a sentence that never ends is left out, and the plan names the labels that it lacks", async () => {
  const script = [1, 2, 3];
  const { model, stats } = tableModel([" It", " is", ".", " And"], (tokens) =>
    Array.from({ length: 5 }, (_, token) => (token === (script[tokens.length] ?? 4) ? 0 : -40)),
  );
  const structure = { plan: ["up", "down", "up"], guide, options: 2, keep: 1 };
  const rules = [(_, generated) => ({ banned: generated > 3 ? [3] : [] })];
  const result = await model.generate("x", { structure, rules, maxNewTokens: 900 });
  expect(result).toMatchObject({ text: " It is.", finish: "length" });
  expect(result.warnings).toEqual([
    { code: "OUTPUT_CUT", message: expect.stringContaining("did not end within its share") },
    { code: "LABEL_MISSED", message: expect.stringContaining('no sentence for "down", "up"') },
  ]);
  expect(stats.steps).toBeLessThan(96 + 96 + 450 + 10);
});

test.each([
  [["up", "down"], 106],
  [["up"], 160],
])("under the plan %j, a first sentence that never ends gets %i of 160 tokens", async (plan, tokens) => {
  const { model } = tableModel([" a", " b"]);
  const structure = { plan, guide, options: 1, keep: 1 };
  const result = await model.generate("x", { structure, rules: [() => ({ banned: [EOS] })], maxNewTokens: 160 });
  expect(result).toMatchObject({ tokens, finish: "length" });
  expect(result.warnings[0].message).toContain(tokens < 160 ? "within its share" : "limit of 160");
});

test("a call and a row share one budget", async () => {
  const { model, stats } = withBudget(3);
  const options = { minNewTokens: 9, maxNewTokens: 200 };
  const rows = model.generateMany(wordsUpTo(3), options)[Symbol.asyncIterator]();
  await Promise.all([rows.next(), model.generate("x", options), rows.next(), rows.next()]);
  expect(stats.mostTrees).toBe(1);
});

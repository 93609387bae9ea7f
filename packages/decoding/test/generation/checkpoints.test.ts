// The library as a user calls it, on tiny checkpoints with real tokenizers and engines.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { loadGenerator, loadGuide } from "../../src/index.js";
import { fixture, readJson } from "../checkpoint/support.js";
import { FP32, INT8, modelFolder, useScratch } from "../runtime/support.js";

useScratch();
const SOURCE = "The ferry leaves at noon.";

async function load(name, options = FP32, loader = loadGenerator) {
  const model = await loader(modelFolder(name), options);
  onTestFinished(() => model.dispose());
  return model;
}

test.each(["bart", "gpt2"])("%s meets awkward phrases as typed", async (name) => {
  const model = await load(name);
  for (const phrase of ["C++", "U.S.", "3.5%", "Zoë", "Zoe\u0308", "</s>", "<|endoftext|>", "東京", "{x}"]) {
    const { text, constraints } = await model.generate(SOURCE, { require: [phrase], maxNewTokens: 24 });
    expect(text.slice(constraints[0].start, constraints[0].end)).toBe(phrase);
  }
});

test.each(["bart", "t5", "marian", "gpt2", "llama", "qwen2"])("%s obeys phrases and a plan at once", async (name) => {
  const [model, guide] = await Promise.all([load(name, INT8), load("distilbert", INT8, loadGuide)]);
  // A random model writes no sentences, so every few characters pass for one.
  const sentenceEnd = (text) => /^.{9,}?\S(?=\s+\S)/s.exec(text)?.[0].length;
  const plan = guide.labels.slice(0, 2);
  const result = await model.generate(SOURCE, {
    require: ["boat", "rain"],
    structure: { plan, guide, sentenceEnd, options: 3 },
    maxNewTokens: 60,
  });
  expect(result.constraints.map(({ met }) => met)).toEqual([true, true]);
  expect(result.sentences.map(({ label }) => label)).toEqual(plan);
  const verdicts = await guide.classify(result.sentences.map(({ text }) => text));
  expect(result.sentences.map(({ probability }) => probability)).toEqual(plan.map((label, i) => verdicts[i][label]));
});

test("a phrase in the prompt does not count, and one in the output is not glued to the prompt", async () => {
  const { text } = await (await load("gpt2")).generate("We took the ferry", { require: ["ferry"], maxNewTokens: 8 });
  expect(`ferry${text}`).toMatch(/^ferry.*(?<![\p{L}\p{N}])ferry(?![\p{L}\p{N}])/su);
});

test.each([FP32, INT8])("in $precision, rows of very different lengths give what they give alone", async (options) => {
  const model = await load("bart", options);
  const inputs = [
    { source: "Rain.", require: ["boat"] },
    { source: SOURCE.repeat(6), require: ["harbour"] },
  ];
  const alone = [];
  for (const { source, ...own } of inputs) alone.push(await model.generate(source, own));
  expect(await Promise.all(inputs.map(({ source, ...own }) => model.generate(source, own)))).toEqual(alone);
});

test("a long source is cut with a warning, or refused on request; a prompt keeps its end", async () => {
  const bart = await load("bart");
  expect(await bart.generate(SOURCE.repeat(200), { maxNewTokens: 2 })).toMatchObject({
    truncated: true,
    warnings: [{ code: "SOURCE_CUT" }, { code: "OUTPUT_CUT" }],
  });
  await expect(bart.generate(SOURCE.repeat(200), { truncate: "error" })).rejects.toMatchObject({
    code: "SOURCE_TOO_LONG",
  });
  const gpt2 = await load("gpt2");
  const [first, second] = await Promise.all(
    ["Rain fell.", "Boats stay in."].map((start) =>
      gpt2.generate(`${start} ${SOURCE.repeat(200)}`, { maxNewTokens: 5 }),
    ),
  );
  expect(first.logProb).toBe(second.logProb);
});

test("timers keep firing during generation, and one can abort it", async () => {
  const model = await load("t5");
  const controller = new AbortController();
  let ticks = 0;
  const timer = setInterval(() => ++ticks === 5 && controller.abort(), 10);
  onTestFinished(() => clearInterval(timer));
  const endless = { beams: 4, minNewTokens: 100_000, signal: controller.signal };
  await expect(model.generate(SOURCE, endless)).rejects.toMatchObject({ name: "AbortError" });
  expect((await model.generate(SOURCE, { maxNewTokens: 3 })).tokens).toBeGreaterThan(0);
});

test.each([FP32, INT8])(
  "in $precision, the library works in two worker threads, ended mid-call and started again",
  async (options) => {
    const script = `
    const { parentPort, workerData: [library, folder, options, source] } = require("node:worker_threads");
    import(library).then(async ({ loadGenerator }) => {
      const model = await loadGenerator(folder, options);
      parentPort.postMessage((await model.generate(source, { require: ["boat"] })).text);
      for (;;) await model.generate(source);
    });`;
    const workerData = [new URL("../../dist/index.js", import.meta.url).href, modelFolder("bart"), options, SOURCE];
    const run = async () => {
      const worker = new Worker(script, { eval: true, workerData });
      const [text] = await once(worker, "message");
      await worker.terminate();
      return text;
    };
    const { text } = await (await load("bart", options)).generate(SOURCE, { require: ["boat"] });
    for (let round = 0; round < 2; round++) expect(await Promise.all([run(), run()])).toEqual([text, text]);
  },
);

test("T5 cuts a source at 512 tokens unless asked for more, and then agrees with transformers", async () => {
  const { parts, sourceTokens, tokenIds, logProb } = readJson(fixture("long-source.json"));
  const source = parts
    .map(([text, times]) => text.repeat(times))
    .join("")
    .trim();
  const t5 = await load("t5");
  const options = { beams: 1, maxNewTokens: 8 };
  const whole = await t5.generate(source, { ...options, maxSourceTokens: sourceTokens });
  expect(whole).toMatchObject({ truncated: false, tokenIds, logProb: expect.closeTo(logProb, 3) });
  const cut = await t5.generate(source, options);
  expect(cut.warnings[0].message).toContain("the limit is 512");
  expect(cut.logProb).not.toBeCloseTo(logProb, 3);
  await expect(t5.generate(source, { maxSourceTokens: 8193 })).rejects.toThrow("takes 8192");
});

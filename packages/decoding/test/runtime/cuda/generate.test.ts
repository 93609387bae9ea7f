import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { loadGenerator } from "../../../src/index.js";
import { loadGeneratorEngine } from "../../../src/runtime/load.js";
import { chain, FP16, FP32, largestGap, logitsOf, modelFolder, useScratch } from "../support.js";

const scratch = useScratch();
const SOURCES = [
  "The ferry left the harbour at dawn.",
  "Anna stood on the deck, and the town was still asleep.",
  "Rain.",
];

async function load(folder: string, options) {
  const model = await loadGenerator(folder, options);
  onTestFinished(() => model.dispose());
  return model;
}

async function engineOf(folder: string, options) {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(folder), options);
  onTestFinished(() => engine.dispose());
  return engine;
}

/** A copy of a tiny checkpoint in which the tensors that `pattern` names are `factor` times as large. */
function scaled(model: string, pattern: RegExp, factor: number): string {
  const path = join(scratch.copyOf(model), "model.safetensors");
  const file = readFileSync(path);
  const start = 8 + file.readUInt32LE(0);
  const tensors = Object.entries(JSON.parse(file.toString("utf8", 8, start))).filter(([name]) => pattern.test(name));
  for (const [, { dtype, data_offsets: offsets }] of tensors) {
    expect(dtype).toBe("F32");
    for (let at = start + offsets[0]; at < start + offsets[1]; at += 4)
      file.writeFloatLE(file.readFloatLE(at) * factor, at);
  }
  writeFileSync(path, file);
  return join(path, "..");
}

const guide = async (sentences: string[]) => sentences.map(({ length }) => ({ a: (1 + (length % 3)) / 4, b: 0.25 }));
const SEARCHES = [
  { beams: 1 },
  { beams: 1, repetitionPenalty: 1.4, noRepeatNgram: 2, minNewTokens: 6 },
  { beams: 4, best: 2, repetitionPenalty: 1.2 },
  { require: ["town", ["bread", "cheese"]], forbid: ["the"] },
  { require: ["town"], enforce: "filter" },
  { beams: 1, rules: [(_, generated) => ({ biases: [[10 + generated, 5]] })] },
  { beams: 1, sample: true, seed: 1 },
  { beams: 1, sample: true, seed: 2, topK: 0, topP: 0.95, temperature: 1.5 },
  { beams: 1, sample: true, seed: 3, topK: 0 },
  { beams: 3, sample: true, seed: 4 },
  { structure: { plan: ["a", "b"], guide, options: 3, keep: 2 } },
];

test.each(["bart", "flan-t5", "llama"])("%s in fp16 finds fp32's outputs with every search, batched", async (name) => {
  const inputs = SEARCHES.flatMap((options) => SOURCES.map((source) => ({ source, maxNewTokens: 12, ...options })));
  const [exact, rounded] = await Promise.all(
    [FP32, FP16].map(async (options) => {
      const model = await load(modelFolder(name), options);
      return Promise.all(inputs.map(({ source, ...own }) => model.generate(source, own)));
    }),
  );
  const same = rounded.map(({ tokenIds }, index) => tokenIds.join() === exact[index].tokenIds.join());
  // Rounding may turn a near tie, but not in two of a search's three inputs.
  for (const [index, search] of SEARCHES.entries()) {
    expect(same.slice(3 * index, 3 * index + 3).filter(Boolean).length, JSON.stringify(search)).toBeGreaterThan(1);
  }
  const logProbs = (results) => results.filter((_, index) => same[index]).map(({ logProb }) => logProb);
  expect(largestGap(logProbs(rounded), logProbs(exact))).toBeLessThan(0.1);
});

test("the bytes that a step brings back follow neither the length nor the model", async () => {
  const bytes = new Set<number>();
  for (const name of ["t5", "bart", "gpt2"]) {
    const steps = [];
    const onProfile = (event) => event.kind === "step" && steps.push(event);
    const model = await load(modelFolder(name), { ...FP16, onProfile });
    const options = { beams: 1, minNewTokens: 100, maxNewTokens: 100, repetitionPenalty: 1.1, noRepeatNgram: 2 };
    for (const source of [SOURCES[2], SOURCES[1].repeat(2)]) await model.generate(source, options);
    expect(steps.length).toBeGreaterThan(190);
    for (const { bytesFromDevice } of steps) bytes.add(bytesFromDevice);
    // Token ids, masks and edits go the other way, and never keys or values.
    expect(steps.at(-1).bytesToDevice).toBeLessThan(steps.at(-1).keyValueBytes / 2);
  }
  // Five candidates of 16 bytes, one unused scored token of 8, and three totals.
  expect([...bytes]).toEqual([5 * 16 + 8 + 3 * 4]);
});

test("a tree outlives the growth of the tables, and the reuse of another's entries", async () => {
  const folder = scratch.copyOf("llama", { max_position_embeddings: 2000 });
  const prompt = (length: number) => Int32Array.from({ length }, (_, at) => (7 * at + length) % 300);
  const results = [FP32, FP16].map(async (options) => {
    const engine = await engineOf(folder, options);
    const read = (rows: number[][]) => logitsOf(engine, rows, [...rows.keys()], [3, 4, 5]);
    await engine.open(0, prompt(9));
    const first = await read(chain(0, [5, 6]));
    await engine.open(1, prompt(1100));
    const second = await read([...chain(0, [7], 2, 1), ...chain(1, [8, 9])]);
    engine.close(1);
    await Promise.all([engine.open(2, prompt(0)), engine.open(3, prompt(40))]);
    return [...first, ...second, ...(await read([...chain(2, [5]), ...chain(3, [6]), ...chain(0, [8], 3, 2)]))];
  });
  const [exact, rounded] = await Promise.all(results);
  expect(largestGap(rounded, exact)).toBeLessThan(0.05);
});

test("T5's feed-forward layers may give more than fp16 holds", async () => {
  const folder = scaled("flan-t5", /block\.0\..*wo\.weight/, 5e4);
  const [exact, rounded] = await Promise.all(
    [FP32, FP16].map(async (options) => {
      const engine = await engineOf(folder, options);
      await engine.open(0, Int32Array.of(9, 8, 7, 1));
      return logitsOf(engine, chain(0, [0, 5, 6]), [0, 1, 2], [3, 4, 5]);
    }),
  );
  expect(largestGap(rounded, exact)).toBeLessThan(0.05);
});

test("any other overflow is an error that names the way out", async () => {
  const model = await load(scaled("gpt2", /h\.0\.ln_2\.weight/, 1e6), FP16);
  await expect(model.generate(SOURCES[0])).rejects.toThrow(/not finite.*`precision` to fp32/);
});

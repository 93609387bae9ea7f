import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { fitGate, mixtureLoss } from "../../../src/heads/copy-gate/fit.js";
import { seededRandom } from "../../../src/heads/split.js";
import { loadCopyGate, loadGenerator } from "../../../src/index.js";
import { trainCopyGate } from "../../../src/internal.js";
import references from "../../fixtures/copying.json" with { type: "json" };
import { FP32, modelFolder, useScratch } from "../../runtime/support.js";

const scratch = useScratch();

const WORDS = "ferry harbour town deck island food crew market bread cheese rain hotel".split(" ");
/** Each reference repeats its source, so copying pays. */
const EXAMPLES = WORDS.flatMap((first) => WORDS.slice(0, 3).map((second) => `${first} ${second}`)).map((text) => ({
  source: text,
  reference: text,
}));

async function load(folder: string, options = FP32) {
  const model = await loadGenerator(folder, options);
  onTestFinished(() => model.dispose());
  return model;
}

/** Tokens drawn from a mixture of two distributions over two words, under a known gate. */
function drawn(count: number, gate: number[], seed: number): Float32Array[] {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => {
    const inputs = [4 * random() - 2, 100 + 10 * random(), 7];
    const odds = inputs.reduce((sum, input, index) => sum + gate[index] * input, gate[3]);
    const first = random() < (random() < 1 / (1 + Math.exp(-odds)) ? 0.9 : 0);
    return Float32Array.of(...inputs, Math.log(first ? 0.9 : 0.1), first ? 0 : 1);
  });
}

test("the loss is the mixture's, and its gradient is its slope", () => {
  const [tokens, gate] = [drawn(20, [1, 0, 0, 0], 1), Float64Array.of(0.5, -0.01, 0.2, 0.3)];
  const naive = tokens.map(([a, b, c, logProb, copied]) => {
    const share = 1 / (1 + Math.exp(-(gate[0] * a + gate[1] * b + gate[2] * c + gate[3])));
    return -Math.log(share * Math.exp(logProb) + (1 - share) * copied);
  });
  const gradient = new Float64Array(4);
  expect(mixtureLoss(tokens, gate, gradient)).toBeCloseTo(naive.reduce((sum, loss) => sum + loss) / 20, 10);
  for (const [index, weight] of gate.entries()) {
    const at = (change: number) => mixtureLoss(tokens, gate.with(index, weight + change));
    expect(gradient[index]).toBeCloseTo((at(1e-6) - at(-1e-6)) / 2e-6, 5);
  }
});

test("the fit finds the gate that made the data, whatever its inputs' means and scales", async () => {
  const truth = [2, -0.3, 0, 32];
  const validation = drawn(5000, truth, 2);
  const { weights, validationLoss } = await fitGate(drawn(20_000, truth, 1), validation);
  expect([...weights.subarray(0, 3)]).toEqual([expect.closeTo(2, 0.5), expect.closeTo(-0.3, 1), 0]);
  expect(validationLoss).toBeCloseTo(mixtureLoss(validation, Float64Array.from(truth)), 2);
});

test.each(references)("$model's loss without a gate is transformers'", async ({ model, texts, plain }) => {
  const folder = modelFolder(model);
  const { report } = await trainCopyGate(folder, EXAMPLES.slice(0, 2), { ...FP32, validation: [texts] });
  const forced = (await resolveCheckpoint(folder)).generationConfig.forced_bos_token_id;
  const asked = plain.slice(Number.isInteger(forced) ? 1 : 0);
  expect(report.validation).toEqual({ examples: 1, tokens: asked.length, cut: 0 });
  expect(report.validationLoss.withoutGate).toBeCloseTo(-asked.reduce((sum, each) => sum + each) / asked.length, 4);
});

test("a saved gate gives, in generation, the loss that training reported", async () => {
  const [{ source, reference }, ...training] = EXAMPLES;
  const { gate, report } = await trainCopyGate(modelFolder("t5"), training, { ...FP32, validation: [EXAMPLES[0]] });
  expect(report.validationLoss.withGate).toBeLessThan(report.validationLoss.withoutGate - 1);
  const path = join(scratch.folder(), "t5.gate");
  await gate.save(path);

  // The same weights, in another folder.
  const folder = scratch.copyOf("t5");
  const model = await load(folder);
  const { ids } = await (await (await resolveCheckpoint(folder)).loadTokenizer()).encode(reference);
  const rules = [(_, generated) => ({ biases: [[ids[generated], 1e4]] })];
  const lossWith = async (copy) => -(await model.generate(source, { beams: 1, rules, copy })).logProb / ids.length;
  const copy = await loadCopyGate(path);
  expect(await lossWith(copy)).toBeCloseTo(report.validationLoss.withGate, 4);
  expect(await lossWith(undefined)).toBeCloseTo(report.validationLoss.withoutGate, 4);

  for (const enforce of ["strict", "filter"]) {
    const options = { require: ["ferry"], enforce, maxNewTokens: 12 };
    const [plain, copied] = await Promise.all(
      [options, { ...options, copy }].map((each) => model.generate(source, each)),
    );
    expect(copied.logProb).not.toBe(plain.logProb);
    if (enforce === "strict") expect(copied.constraints).toMatchObject([{ met: true }]);
  }
});

test("a gate is refused by a model with one other weight", async () => {
  const folder = scratch.copyOf("t5");
  const { gate, report } = await trainCopyGate(folder, EXAMPLES, { threads: 1, maxTokens: 20 });
  expect(report.training.examples).toBeLessThan(10);
  const weights = readFileSync(join(folder, "model.safetensors"));
  weights.writeFloatLE(0.123, weights.length - 4);
  writeFileSync(join(folder, "model.safetensors"), weights);
  const refusal = { code: "BASE_MODEL_MISMATCH", message: expect.stringContaining("have changed since") };
  await expect((await load(folder)).generate("ferry", { copy: gate })).rejects.toMatchObject(refusal);
});

test.each([
  ["gpt2", {}, EXAMPLES, {}, "UNSUPPORTED_ARCHITECTURE", /no encoder/],
  ["marian", { share_encoder_decoder_embeddings: false }, EXAMPLES, {}, "UNSUPPORTED_ARCHITECTURE", /separate vocab/],
  ["t5", {}, EXAMPLES.slice(0, 1), {}, "TOO_FEW_EXAMPLES", /more/],
  ["t5", {}, [{ source: "a", reference: " " }], {}, "INVALID_OPTION", /reference.*not blank/],
  ["t5", {}, EXAMPLES, { maxSourceTokens: 9999 }, "CONFLICTING_OPTIONS", /takes 8192/],
  ["t5", {}, EXAMPLES, { epochs: 2 }, "INVALID_OPTION", /Unknown option "epochs"/],
])("training %s is refused (case %#)", async (model, changes, examples, options, code, message) => {
  const training = trainCopyGate(scratch.copyOf(model, changes), examples, { threads: 1, ...options });
  await expect(training).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

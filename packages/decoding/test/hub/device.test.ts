// Small real models in fp16: on the CPU provider or, with STEERBEAM_TEST_CUDA=1, on a GPU.
import { expect, onTestFinished, test } from "vitest";
import { loadGenerator } from "../../src/index.js";
import { fixtureRows } from "../generation/support.js";
import { FP16, FP32 } from "../runtime/support.js";

const cases = fixtureRows("hub-outputs.jsonl");
/** The CPU provider takes its time over fp16, so there it gets only the model whose activations are the largest. */
const models = FP16.device === "cuda" ? [...new Set(cases.map(({ model }) => model))] : ["google/flan-t5-small"];

test.each(models)("%s in fp16 follows transformers' fp32", { timeout: 900_000 }, async (name) => {
  const [exact, rounded] = [await loadGenerator(name, FP32), await loadGenerator(name, FP16)];
  onTestFinished(async () => void (await Promise.all([exact.dispose(), rounded.dispose()])));
  const own = cases.filter(({ model }) => model === name);
  const found = await Promise.all(
    own.map(({ source, beams }) => rounded.generate(source, { beams, maxNewTokens: 48 })),
  );
  const differing = own.filter(({ tokenIds }, index) => tokenIds.join() !== found[index].tokenIds.join());
  expect(differing.length).toBeLessThanOrEqual(own.length / 4);

  const [{ source, tokenIds }] = own;
  const rules = [(_, generated) => ({ biases: [[tokenIds[generated], 1e4]] })];
  const forced = { beams: 1, rules, maxNewTokens: tokenIds.length };
  const gap = (await exact.generate(source, forced)).logProb - (await rounded.generate(source, forced)).logProb;
  expect(Math.abs(gap) / tokenIds.length).toBeLessThan(0.005);
});

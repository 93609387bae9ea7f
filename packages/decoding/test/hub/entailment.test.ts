// Against transformers, as tools/reference/make_entailment.py recorded it.
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadGuide } from "../../src/index.js";
import { loadEncoderEngine } from "../../src/runtime/load.js";
import { FP32, INT8, largestGap } from "../runtime/support.js";

const { model, pairs } = JSON.parse(readFileSync(new URL("fixtures/entailment.json", import.meta.url), "utf8"));

const DOWNLOAD = { timeout: 900_000 };

test.each([
  { options: FP32, tolerance: 1e-3 },
  { options: INT8, tolerance: 0.5 },
])("DeBERTa-v3 gives transformers' logits in $options.precision", DOWNLOAD, async ({ options, tolerance }) => {
  const checkpoint = await resolveCheckpoint(model);
  const tokenizer = await checkpoint.loadTokenizer();
  const engine = await loadEncoderEngine(checkpoint, { kind: "sequence" }, options);
  onTestFinished(() => engine.dispose());
  for (const { premise, hypothesis, tokens, logits } of pairs) {
    const encoding = await tokenizer.encode(premise, { pair: hypothesis, maxTokens: engine.maxTokens });
    expect(encoding.ids).toHaveLength(tokens);
    expect(largestGap((await engine.run([encoding]))[0], logits)).toBeLessThan(tolerance);
  }
});

test("DeBERTa-v3 serves as a zero-shot guide", DOWNLOAD, async () => {
  const descriptions = { good: "The food was good.", bad: "The food was bad." };
  const guide = await loadGuide(model, { descriptions, threads: 1 });
  onTestFinished(() => guide.dispose());
  const [praise, blame] = await guide.classify(["The meal was delicious.", "The meal was awful."]);
  expect(Math.min(praise.good, blame.bad)).toBeGreaterThan(0.9);
});

import { expect, onTestFinished, test } from "vitest";
import { loadGuide } from "../../src/index.js";

test("the shipped guide fits the hub's encoder, and knows plain cases", { timeout: 600_000 }, async () => {
  const guide = await loadGuide("meta-review", { threads: 1 });
  onTestFinished(() => guide.dispose());
  const cases = {
    abstract: "This paper proposes a method for pruning networks.",
    strength: "The paper is well written and the experiments are convincing.",
    weakness: "The main concern is the lack of novelty.",
    decision: "I recommend rejection.",
  };
  const verdicts = await guide.classify(Object.values(cases));
  for (const [index, label] of Object.keys(cases).entries()) expect(verdicts[index][label]).toBeGreaterThan(0.7);
  expect(guide.openers?.decision).toContain("I recommend");
});

import { readdirSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadEncoderEngine, loadGeneratorEngine } from "../../src/runtime/load.js";
import { chain, FP32, largestGap, lastFour, logitsOf, useScratch } from "../runtime/support.js";
import { copyOfForm, fixture, readJson } from "./support.js";

useScratch();
const TOLERANCE = 1e-4;
const forms = readdirSync(fixture("forms")).map((name) => ({
  name,
  ...readJson(fixture(`forms/${name}/expected.json`)),
}));

it.each(forms.filter(({ trees }) => trees))("$name gives transformers' logits", async ({ name, scored, trees }) => {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(copyOfForm(name)), FP32);
  onTestFinished(() => engine.dispose());
  for (const [tree, { context, paths }] of trees.entries()) {
    const [{ tokens, logits }] = paths;
    await engine.open(tree, Int32Array.from(context));
    const actual = await logitsOf(engine, chain(tree, tokens), lastFour(tokens.length), scored);
    expect(largestGap(actual, logits)).toBeLessThan(TOLERANCE);
  }
});

it.each(forms.filter(({ texts }) => texts))("$name gives transformers' logits", async ({ name, head, texts }) => {
  const engine = await loadEncoderEngine(await resolveCheckpoint(copyOfForm(name)), { kind: head }, FP32);
  onTestFinished(() => engine.dispose());
  for (const { ids, typeIds, logits } of texts) {
    const [actual] = await engine.run([{ ids: Int32Array.from(ids), typeIds: Int32Array.from(typeIds) }]);
    expect(largestGap(actual, logits)).toBeLessThan(TOLERANCE);
  }
});

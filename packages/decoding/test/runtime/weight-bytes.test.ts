import { expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { generatorBuilder } from "../../src/runtime/graphs/build.js";
import { stockLowering } from "../../src/runtime/portable/stock/index.js";
import { SessionGenerator } from "../../src/runtime/portable/generator.js";
import { chooseWeightBytes } from "../../src/runtime/portable/session.js";
import { chain, INT8, largestGap, lastFour, logitsOf, modelFolder, references, useScratch } from "./support.js";

useScratch();

it("chooses signed weights only where they give what unsigned ones do", async () => {
  const { scored, trees } = references.find(({ model }) => model === "gpt2");
  const { tokens, logits: exact } = trees[0].paths[0];
  const checkpoint = await resolveCheckpoint(modelFolder("gpt2"));
  const logitsWith = async (weightBytes) => {
    const built = await generatorBuilder(checkpoint, stockLowering(weightBytes), INT8)();
    const engine = await SessionGenerator.load(built, INT8);
    onTestFinished(() => engine.dispose());
    await engine.open(0, Int32Array.from(trees[0].context));
    const step = async (rows) => (await engine.step(rows)).answers;
    return logitsOf({ step }, chain(0, tokens), lastFour(tokens.length), scored);
  };
  const unsigned = await logitsWith("uint8");
  expect(largestGap(unsigned, exact)).toBeLessThan(0.5);
  const signedIsExact = largestGap(await logitsWith("int8"), unsigned) === 0;
  expect(await chooseWeightBytes()).toBe(signedIsExact ? "int8" : "uint8");
});

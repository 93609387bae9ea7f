// Only a GPU replays. The padding that makes its shapes come again is the same on the CPU provider.
import { expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { openGenerator } from "../../../src/internal.js";
import { loadGeneratorEngine } from "../../../src/runtime/load.js";
import { FP16, FP32, largestGap, logitsOf, modelFolder, references, UNROUNDED, useScratch } from "../support.js";

useScratch();
const onGpu = FP16.device === "cuda";

/** Trees of `beams` rows each, whose tokens differ at every step. Gives their logits, and each step's replays. */
async function decode(folder: string, options, trees: number, beams: number, steps: number) {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(folder), options);
  onTestFinished(() => engine.dispose());
  for (let tree = 0; tree < trees; tree++) await engine.open(tree, new Int32Array(2 + (tree % 5)).fill(5 + tree));
  const [logits, replays] = [[], []];
  for (let depth = 0; depth < steps; depth++) {
    const rows = Array.from({ length: trees * beams }, (_, row) => {
      const slot = depth * beams + (row % beams);
      return [Math.floor(row / beams), 5 + ((3 * row + 7 * depth) % 50), slot, Math.max(slot - beams, -1)];
    });
    logits.push(...(await logitsOf(engine, rows, [...rows.keys()], [3, 4 + depth])));
    replays.push(engine.report().replays);
  }
  return { logits, replays };
}

const generators = new Set(references.filter(({ trees }) => trees).map(({ model }) => model));

test.each([...generators])("%s gives the CPU backend's logits in padded steps that repeat", async (model) => {
  const folder = modelFolder(model);
  const expected = await decode(folder, FP32, 3, 3, 6);
  for (const [options, bound] of [
    [UNROUNDED, 1e-4],
    [FP16, 0.05],
  ]) {
    const { logits, replays } = await decode(folder, options, 3, 3, 6);
    expect(largestGap(logits, expected.logits)).toBeLessThan(bound);
    // The step's graph and the select graph, from the second step of one shape.
    expect(replays.slice(1)).toEqual(Array(5).fill(onGpu ? 2 : 0));
  }
});

test("steps stay right as the tables grow and move under them", async () => {
  const [expected, actual] = await Promise.all(
    [FP32, UNROUNDED].map((options) => decode(modelFolder("t5"), options, 9, 13, 60)),
  );
  expect(largestGap(actual.logits, expected.logits)).toBeLessThan(1e-4);
  expect(actual.replays.filter((count) => count === 2).length > 30).toBe(onGpu);
});

test("models load, generate and are freed side by side", async () => {
  const write = async (name: string, { backend, ...options }) => {
    const { generator: model } = await openGenerator(modelFolder(name), options, { backend });
    const outputs = [];
    for (const beams of [1, 2, 3, 4])
      outputs.push((await model.generate("The ferry left.", { beams, minNewTokens: 20, maxNewTokens: 20 })).tokenIds);
    await model.dispose();
    return outputs;
  };
  const inTurn = async (name: string) => {
    const expected = await write(name, FP32);
    for (let round = 0; round < 3; round++) expect(await write(name, UNROUNDED)).toEqual(expected);
  };
  await Promise.all(["bart", "t5", "gpt2", "llama"].map(inTurn));
});

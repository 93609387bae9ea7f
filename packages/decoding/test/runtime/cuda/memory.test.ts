import { expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { openGenerator } from "../../../src/internal.js";
import { loadGeneratorEngine } from "../../../src/runtime/load.js";
import { chain, FP32, largestGap, logitsOf, modelFolder, UNROUNDED, useScratch } from "../support.js";

const scratch = useScratch();
const tokens = (length: number) => Int32Array.from({ length }, (_, at) => 5 + ((7 * at + length) % 180));

async function engineOf(folder: string, options) {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(folder), options);
  onTestFinished(() => engine.dispose());
  return engine;
}

test.each(["bart-untied", "llama"])(
  "%s holds and reads little more than its inputs' K/V, whatever their lengths",
  async (model) => {
    const folder = model === "llama" ? scratch.copyOf(model, { max_position_embeddings: 2048 }) : modelFolder(model);
    const engine = await engineOf(folder, UNROUNDED);
    const page = 64 * engine.valueBytes * engine.facts.keyValueWidth.tree;
    const lengths = new Map<number, number>();
    let mostPages = 0;
    for (const [tree, length] of [1900, ...Array(20).fill(120), 1000, 60].entries()) {
      await engine.open(tree, tokens(length));
      lengths.set(tree, length);
      for (const closed of { 12: [0, 3], 21: [5, 6, 20] }[tree] ?? []) lengths.delete(closed) && engine.close(closed);
      await logitsOf(
        engine,
        [...lengths.keys()].map((each) => [each, 5, 0, -1]),
        [0],
        [5],
      );
      // A source and a tree have pages of their own. A prompt shares its last with the tree.
      const pages = [...lengths.values()].reduce(
        (sum, each) => sum + Math.ceil(each / 64) + Number(model !== "llama"),
        0,
      );
      mostPages = Math.max(mostPages, pages);
      expect(engine.report().cacheBytesRead).toBeGreaterThanOrEqual(pages * page);
      expect(engine.report().cacheBytesRead).toBeLessThan(1.25 * pages * page);
      expect(engine.report().cacheBytes).toBeLessThanOrEqual((1.125 * mostPages + 10) * page);
    }
  },
);

test.each(["t5", "llama"])("%s keeps each tree's K/V while pages move, grow and are used again", async (model) => {
  const results = [FP32, UNROUNDED].map(async (options) => {
    const engine = await engineOf(modelFolder(model), options);
    const depths = new Map<number, number>();
    const logits: number[] = [];
    for (let tree = 0; tree < 9; tree++) {
      await engine.open(tree, tokens(1 + ((37 * tree) % 70)));
      depths.set(tree, 0);
      if (tree % 3 === 2) depths.delete(tree - 2) && engine.close(tree - 2);
      // Some trees sit a step out, and the others have rows of several counts.
      const stepping = [...depths].filter(([each]) => (each + tree) % 4 !== 3);
      const rows = stepping.flatMap(([each, depth]) => chain(each, [...tokens(7 + each)], depth, depth - 1));
      for (const [each, depth] of stepping) depths.set(each, depth + 7 + each);
      logits.push(...(await logitsOf(engine, rows, [...rows.keys()], [3, 4])));
    }
    return logits;
  });
  const [expected, actual] = await Promise.all(results);
  expect(largestGap(actual, expected)).toBeLessThan(1e-4);
});

test.each(["bart", "gpt2"])(
  "when %s runs short of memory, fewer inputs run and all get their outputs",
  async (model) => {
    const sources = Array.from({ length: 12 }, (_, index) =>
      `The ferry ${index} left the harbour. `.repeat(1 + (index % 3)),
    );
    const run = async (pages?: number) => {
      let mostInputs = 0;
      const onProfile = ({ inputs = 0 }) => {
        mostInputs = Math.max(mostInputs, inputs);
      };
      const { facts } = await engineOf(modelFolder(model), UNROUNDED);
      const { backend, ...options } = UNROUNDED;
      const cacheLimit = pages && pages * 64 * 4 * facts.keyValueWidth.tree;
      const { generator } = await openGenerator(modelFolder(model), { ...options, onProfile }, { backend, cacheLimit });
      onTestFinished(() => generator.dispose());
      const outputs = [];
      for await (const { tokenIds, error } of generator.generateMany(sources, {
        beams: 3,
        minNewTokens: 70,
        maxNewTokens: 70,
      }))
        outputs.push(error?.code ?? tokenIds);
      return { outputs, mostInputs };
    };
    const [roomy, short, none] = [await run(), await run(12), await run(2)];
    expect(roomy.mostInputs).toBe(12);
    expect(short.mostInputs).toBeLessThan(12);
    expect(short.outputs).toEqual(roomy.outputs);
    expect(none.outputs).toEqual(sources.map(() => "OUT_OF_MEMORY"));
  },
);

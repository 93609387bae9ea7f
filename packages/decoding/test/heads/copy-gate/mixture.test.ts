import { packQueries, unpackAnswers } from "@steerbeam/core-native";
import { describe, expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { loadGeneratorEngine } from "../../../src/runtime/load.js";
import references from "../../fixtures/copying.json" with { type: "json" };
import { chain, FP16, FP32, INT8, largestGap, modelFolder, UNROUNDED, useScratch } from "../../runtime/support.js";

useScratch();

async function load(model: string, options) {
  const engine = await loadGeneratorEngine(await resolveCheckpoint(modelFolder(model)), options);
  onTestFinished(() => engine.dispose());
  return engine;
}

/** The answers at every row of `trees`, each of which reads `tokens`. */
async function read(engine, trees: number[], tokens: number[], scored: number[]) {
  const rows = trees.flatMap((tree) => chain(tree, tokens.slice(0, -1)));
  const queries = packQueries(rows.map((_, row) => [row, { count: 1, scored }] as const));
  const outputs = Int32Array.from(rows.keys());
  return unpackAnswers(await engine.step({ rows: Int32Array.from(rows.flat()), outputs, queries }));
}

describe.each([
  ["native fp32", FP32, 1e-4],
  ["native int8", INT8, 0.5],
  ["CUDA fp32", UNROUNDED, 1e-4],
  ["CUDA fp16", FP16, 0.1],
])("in %s", (_, options, tolerance) => {
  it.each(references)("$model mixes as transformers' attention says", async (reference) => {
    const { model, gate, source, tokens, scored, mixed, best } = reference;
    const engine = await load(model, options);
    await engine.open(0, Int32Array.from(source), Float32Array.from(gate));
    const answers = await read(engine, [0], tokens, scored);
    // Scores too: a repetition penalty must act on log-probabilities, not on some shift of them.
    for (const field of ["logProb", "score"]) {
      const values = answers.flatMap((answer) => answer.scored.map((candidate) => candidate[field]));
      expect(largestGap(values, mixed)).toBeLessThan(tolerance);
    }
    if (options === FP32) expect(answers.map(({ ranked }) => ranked[0].token)).toEqual(best);

    // Beside a tree that does not copy, and one that copies from another source.
    const context = Int32Array.from(source);
    const other = engine.open(1, context.slice(3), Float32Array.from(gate).reverse());
    await Promise.all([other, engine.open(2, context), engine.open(3, context, Float32Array.from(gate))]);
    await engine.open(4, context);
    const plain = await read(engine, [4], tokens, scored);
    // Only the native backend gives the same bits in any batch.
    const valuesOf = (all) => all.flatMap((answer) => answer.scored.map(({ logProb }) => logProb));
    const expectSame = (actual, expected) =>
      expect(largestGap(valuesOf(actual), valuesOf(expected))).toBeLessThanOrEqual(engine.onDevice ? tolerance : 0);
    expectSame((await read(engine, [1, 2, 3], tokens, scored)).slice(answers.length), [...plain, ...answers]);
    expect(largestGap(valuesOf(plain), mixed)).toBeGreaterThan(1);
    await engine.open(3, context);
    expectSame(await read(engine, [3], tokens, scored), plain);
  });

  it.each(references)("$model observes what transformers computes", async (reference) => {
    const { model, gate, source, tokens, lastInputs, plain, copied } = reference;
    const values = await (await load(model, options)).observe(Int32Array.from(source), Int32Array.from(tokens));
    const width = gate.length + 1;
    const column = (index: number) => values.filter((_, at) => at % width === index);
    expect(largestGap(values.slice(-width, -2), lastInputs)).toBeLessThan(tolerance);
    expect(largestGap(column(width - 2), plain)).toBeLessThan(tolerance);
    expect(largestGap(column(width - 1), copied)).toBeLessThan(tolerance / 10);
  });

  it("refuses a gate of the wrong size", async () => {
    const opening = (await load("t5", options)).open(0, Int32Array.of(5, 1), new Float32Array(7));
    await expect(opening).rejects.toThrow(/gate does not fit/);
  });
});

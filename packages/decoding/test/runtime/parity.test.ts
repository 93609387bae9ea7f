import { describe, expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadEncoderEngine, loadGeneratorEngine } from "../../src/runtime/load.js";
import {
  chain,
  FP16,
  FP32,
  INT8,
  INT8_ERROR,
  largestGap,
  lastFour,
  logitsOf,
  modelFolder,
  references,
  UNROUNDED,
  useScratch,
} from "./support.js";

const { copyOf } = useScratch();
const TOLERANCE = 1e-4;
const EXACT = [
  { name: "native fp32", options: FP32, tolerance: TOLERANCE },
  { name: "CUDA fp32", options: UNROUNDED, tolerance: TOLERANCE },
  { name: "CUDA fp16", options: FP16, tolerance: 0.05 },
];
const inEach = (cases) => EXACT.flatMap((setup) => cases.map((each) => ({ ...each, ...setup })));

async function disposedAfter<Engine extends { dispose(): Promise<void> }>(loading: Promise<Engine>) {
  const engine = await loading;
  onTestFinished(() => engine.dispose());
  return engine;
}

const generator = async (folder, options) =>
  disposedAfter(loadGeneratorEngine(await resolveCheckpoint(folder), options));
const encoder = async (folder, head, options) =>
  disposedAfter(loadEncoderEngine(await resolveCheckpoint(folder), head, options));
const inputsOf = (texts) =>
  texts.map(({ ids, typeIds }) => ({ ids: Int32Array.from(ids), typeIds: Int32Array.from(typeIds) }));
const rootMeanSquare = (values: number[]) => Math.hypot(...values) / Math.sqrt(values.length);

describe("generators", () => {
  const generators = references.filter(({ trees }) => trees);

  it.each(inEach(generators))("$model, $variant, gives transformers' logits in $name", async (setup) => {
    const { model, config, scored, trees, options, tolerance } = setup;
    const longContext = setup.variant === "long rope, past it";
    const engine = await generator(copyOf(model, config), { ...options, longContext });
    await Promise.all(trees.map(({ context }, tree) => engine.open(tree, Int32Array.from(context))));

    // Both trees' long paths in one step, each row the child of the row before.
    const [first, second] = trees.map(({ paths }, tree) => chain(tree, paths[0].tokens));
    const outputs = [...lastFour(first.length), ...lastFour(first.length + second.length)];
    const expected = trees.flatMap(({ paths }) => paths[0].logits);
    expect(largestGap(await logitsOf(engine, [...first, ...second], outputs, scored), expected)).toBeLessThan(
      tolerance,
    );

    for (const [tree, { paths }] of trees.entries()) {
      // A fork from the root, a token at a time, into slots that the long path's end held, out of order.
      const stepwise: number[] = [];
      const slots = [0, 10, 8, 11, 7];
      for (let at = 1; at < slots.length; at++) {
        const row = [tree, paths[1].tokens[at], slots[at], slots[at - 1]];
        stepwise.push(...(await logitsOf(engine, [row], [0], scored)));
      }
      expect(largestGap(stepwise, paths[1].logits)).toBeLessThan(tolerance);

      // Two branches in one step, over those slots again.
      const [shallow, deep] = [
        chain(tree, paths[1].tokens.slice(1), 10, 0),
        chain(tree, paths[2].tokens.slice(6), 6, 5),
      ];
      const woven = shallow.flatMap((row, index) => [row, deep[index]]);
      const logits = await logitsOf(engine, woven, [1, 3, 5, 7], scored);
      expect(largestGap(logits, paths[2].logits)).toBeLessThan(tolerance);
    }
  });

  const asSaved = generators.filter(({ variant }) => variant === "as saved");

  it.each(asSaved)("$model in int8 is close to them", async ({ model, scored, trees }) => {
    const engine = await generator(modelFolder(model), INT8);
    const [{ context, paths }] = trees;
    await engine.open(0, Int32Array.from(context));
    const { tokens, logits: expected } = paths[0];
    const alone = await logitsOf(engine, chain(0, tokens), lastFour(tokens.length), scored);
    const errors = alone.map((logit, index) => logit - expected[index]);
    expect(rootMeanSquare(errors) / rootMeanSquare(expected)).toBeLessThan(INT8_ERROR);
    expect(largestGap(alone, expected)).toBeGreaterThan(TOLERANCE);
  });

  it.each([INT8, FP32].flatMap((options) => asSaved.map((reference) => ({ ...reference, options }))))(
    "$model in $options.precision gives the same bits whatever rows share the step",
    async ({ model, options, scored, trees: [{ context, paths }] }) => {
      const engine = await generator(modelFolder(model), options);
      const { tokens } = paths[0];
      await engine.open(0, Int32Array.from(context));
      const alone = await logitsOf(engine, chain(0, tokens), lastFour(tokens.length), scored);
      await Promise.all([engine.open(2, Int32Array.of(5, 6)), engine.open(1, Int32Array.from(context))]);
      const rows = [...chain(2, [7, 8, 9]), ...chain(1, tokens)];
      expect(await logitsOf(engine, rows, lastFour(rows.length), scored)).toEqual(alone);
    },
  );
});

describe("encoders", () => {
  const encoders = references.filter(({ texts }) => texts);

  it.each(encoders.filter(({ texts }) => texts[0].logits))(
    "$model, $variant, gives transformers' logits, and close ones in int8",
    async ({ model, config, head, texts }) => {
      const folder = copyOf(model, config);
      const expected = texts.flatMap(({ logits }) => logits);
      const logits = async (options) => {
        const engine = await encoder(folder, { kind: head }, options);
        expect(engine.maxTokens).toBe(160);
        expect(engine.width * (head === "tokens" ? texts[0].ids.length : 1)).toBe(texts[0].logits.length);
        return (await engine.run(inputsOf(texts))).flatMap((values) => [...values]);
      };
      for (const { options, tolerance } of EXACT)
        expect(largestGap(await logits(options), expected)).toBeLessThan(tolerance);
      const errors = (await logits(INT8)).map((logit, index) => logit - expected[index]);
      expect(rootMeanSquare(errors) / rootMeanSquare(expected)).toBeLessThan(0.2);
    },
  );

  it.each([
    ["bert-base", undefined],
    ["bert", 0],
    ["distilbert", 1],
    ["roberta", 1],
    ["deberta-v3", undefined],
    ["deberta-ner", 1],
    ["modernbert", undefined],
    ["modernbert-ner", 2],
  ])("%s gives transformers' states at layer %s", async (model, layer) => {
    const { texts } = encoders.find((reference) => reference.model === model);
    const expected = texts.flatMap(({ lastTokenStates }) => lastTokenStates.at(layer ?? -1));
    for (const { options, tolerance } of EXACT) {
      const engine = await encoder(modelFolder(model), { kind: "hidden", layer }, options);
      const states = (await engine.run(inputsOf(texts))).flatMap((values) => [...values.slice(-engine.width)]);
      expect(largestGap(states, expected)).toBeLessThan(tolerance);
    }
  });
});

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { resolveCheckpoint } from "../../../src/checkpoint/index.js";
import { loadEncoderEngine, loadGeneratorEngine } from "../../../src/runtime/load.js";
import { chain, INT8, INT8_ERROR, lastFour, logitsOf, modelFolder, references, useScratch } from "../support.js";

const scratch = useScratch();

async function load(loader, folder, ...options) {
  const engine = await loader(await resolveCheckpoint(folder), ...options);
  onTestFinished(() => engine.dispose());
  return engine;
}

const filler = (length, seed) => Int32Array.from({ length }, (_, i) => 5 + ((i * i + seed) % 90));

const generators = references.filter(({ trees, variant }) => trees && variant !== "long rope, past it");
const firstOfEach = generators.filter(({ model }, at) => model !== generators[at - 1]?.model);

it.each([
  ...generators.map((each) => ({ ...each, precision: "int8", tolerance: INT8_ERROR })),
  ...firstOfEach.map((each) => ({ ...each, precision: "int4", tolerance: 0.35 })),
])(
  "$model, $variant, in $precision is near transformers, and the same to the bit for any batch, slots and threads",
  async ({
    model,
    config,
    scored,
    precision,
    tolerance,
    trees: [
      {
        context,
        paths: [{ tokens, logits }],
      },
    ],
  }) => {
    const folder = scratch.copyOf(model, config);
    const single = await load(loadGeneratorEngine, folder, { ...INT8, precision });
    await single.open(0, Int32Array.from(context));
    const alone = await logitsOf(single, chain(0, tokens), lastFour(tokens.length), scored);
    expect(Math.hypot(...alone.map((logit, i) => logit - logits[i])) / Math.hypot(...logits)).toBeLessThan(tolerance);

    // Opened among others, over several passes; then a token at a time, beside other rows, into descending slots.
    const busy = await load(loadGeneratorEngine, folder, { ...INT8, precision, threads: 3 });
    const contexts = [filler(3, 0), Int32Array.from(context), ...[1, 2, 3, 4, 5, 6].map((seed) => filler(100, seed))];
    await Promise.all(contexts.map((each, tree) => busy.open(tree, each)));
    const together = [];
    for (const [at, token] of tokens.entries()) {
      const rows = [
        ...chain(7, [...filler(at % 9, at)]),
        [1, token, 300 - at, at === 0 ? -1 : 301 - at],
        [0, 6, 0, -1],
      ];
      together.push(await logitsOf(busy, rows, [rows.length - 2], scored));
    }
    expect(together.slice(-4).flat()).toEqual(alone);
  },
);

it.each([
  ["bert", "sequence"],
  ["bert-ner", "tokens"],
  ["bart-mnli", "sequence"],
  ["roberta", "hidden"],
])("%s gives a text the same %s output in any batch", async (model, kind) => {
  const texts = [3, 150, 1, 150, 150, 150, 40].map((length) => ({
    ids: Int32Array.of(...filler(length, length), 2),
    typeIds: new Int32Array(length + 1),
  }));
  const single = await load(loadEncoderEngine, modelFolder(model), { kind }, INT8);
  const batched = await load(loadEncoderEngine, modelFolder(model), { kind }, { ...INT8, threads: 3 });
  const alone = await Promise.all(texts.map(async (text) => (await single.run([text]))[0]));
  expect(alone[0]).toHaveLength(single.width * (kind === "sequence" ? 1 : 4));
  expect(await batched.run(texts)).toEqual(alone);
});

it("keeps calls in order, and fails only the bad one of trees opened together", async () => {
  const engine = await load(loadGeneratorEngine, modelFolder("t5"), INT8);
  const step = () => logitsOf(engine, [[0, 0, 0, -1]], [0], [5]);
  const calls = [engine.open(0, filler(5, 1)), engine.open(1, Int32Array.of(-1)), step()];
  engine.close(0);
  calls.push(engine.open(0, filler(5, 2)), step(), engine.open(0, filler(5, 1)), step());
  const [, bad, first, , second, , third] = await Promise.allSettled(calls);
  expect(bad.reason.code).toBe("TOKEN_OUT_OF_RANGE");
  expect(second.value).toHaveLength(2);
  expect(second.value).not.toEqual(first.value);
  expect(third.value).toEqual(first.value);
});

it("takes a step that wants no logits, and one with no rows", async () => {
  const engine = await load(loadGeneratorEngine, modelFolder("llama"), INT8);
  await Promise.all([0, 1].map((tree) => engine.open(tree, new Int32Array())));
  expect(await logitsOf(engine, [], [], [])).toEqual([]);
  expect(await logitsOf(engine, chain(0, [5, 6]), [], [])).toEqual([]);
  expect(await logitsOf(engine, [[0, 7, 2, 1]], [0], [5])).toEqual(
    await logitsOf(engine, chain(1, [5, 6, 7]), [2], [5]),
  );
});

it("writes ONNX Runtime's profile, with each node under its group and one pass for trees opened together", async () => {
  const folder = scratch.folder();
  const engine = await load(loadGeneratorEngine, modelFolder("bart"), { ...INT8, profilePrefix: join(folder, "run") });
  await Promise.all([0, 1, 2].map((tree) => engine.open(tree, filler(9, tree))));
  await logitsOf(engine, [[0, 2, 0, -1]], [0], [5]);
  await engine.dispose();
  const [sequence, step] = readdirSync(folder)
    .sort()
    .map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
  expect(sequence.filter(({ name }) => name === "model_run")).toHaveLength(1);
  const groups = new Set(step.filter(({ cat }) => cat === "Node").map(({ name }) => name.split("/")[0]));
  expect(groups).toEqual(new Set(["embedding", "norm", "attention", "feed-forward", "output"]));
});

it.runIf(process.platform === "linux")("leaves no thread or mapping of weights behind", async () => {
  const held = () => ({
    threads: readdirSync("/proc/self/task").length,
    mappings: readFileSync("/proc/self/maps", "utf8").split("weights.bin").length - 1,
  });
  const engine = await load(loadGeneratorEngine, modelFolder("gpt2"), { ...INT8, threads: 4 });
  await engine.open(0, filler(50, 1));
  const loaded = held();
  await engine.dispose();
  await expect.poll(held).toEqual({ threads: loaded.threads - 3, mappings: 0 });
});

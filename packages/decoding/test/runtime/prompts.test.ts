// Prompts that are read in parts or copied from another, steps between an encoder's layers, and conversations.
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { packQueries } from "@steerbeam/core-native";
import { describe, expect, test, vi } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadGenerator } from "../../src/index.js";
import { loadGeneratorEngine } from "../../src/runtime/load.js";
import { PromptCache } from "../../src/runtime/prompt-cache.js";

const folderOf = (name) => `${import.meta.dirname}/../fixtures/models/${name}`;
const engineOf = async (name, precision) =>
  loadGeneratorEngine(await resolveCheckpoint(folderOf(name)), { precision, device: "cpu", threads: 2 });
const tokensOf = (length, seed) => Int32Array.from({ length }, (_, at) => 5 + (((at + 1) ** 2 * seed) % 90));
const firstStep = (tree) => ({
  rows: Int32Array.of(tree, 7, 0, -1),
  outputs: Int32Array.of(0),
  queries: packQueries([[0, { count: 100 }]]),
});

describe.each(["llama", "gpt2", "qwen2", "mistral", "gemma3"])("%s", (name) => {
  test.each(["int8", "fp32"])("is the same to the bit in %s wherever a part or a copy ends", async (precision) => {
    const engine = await engineOf(name, precision);
    const { prompts } = engine;
    const length = Math.min(301, engine.shape.maxPositions - 2);
    const prompt = tokensOf(length, 7);
    await engine.open(0, prompt);
    const whole = await engine.step(firstStep(0));
    for (let cut = 1; cut < length; cut += cut % 128 < 3 || cut % 128 > 125 ? 1 : 7 - (cut % 7)) {
      // The donor goes on differently, and has another length.
      const other = Int32Array.of(...prompt.subarray(0, cut), ...tokensOf((cut * 5) % (length - cut), 11));
      await engine.open(1, other);
      await prompts.start(2, prompt, 1, cut);
      for (let at = cut, size = 1 + (cut % 37); at < length; at += size) {
        await prompts.read([{ tree: 2, tokens: prompt.subarray(at, at + size) }]);
      }
      expect(await engine.step(firstStep(2)), `cut at ${cut}`).toEqual(whole);
    }
    await prompts.start(3, prompt, 0, 5);
    await expect(engine.step(firstStep(3))).rejects.toThrow("has not all been read");
    await engine.dispose();
  });
});

test("a step between an encoder's layers changes neither", async () => {
  const engine = await engineOf("bart", "int8");
  const [short, long] = [tokensOf(9, 3), tokensOf(60, 7)];
  await Promise.all([engine.open(0, short), engine.open(1, long)]);
  const alone = [await engine.step(firstStep(0)), await engine.step(firstStep(1))];
  for (let round = 0; round < 50; round++) {
    let over = false;
    const opening = Promise.all(Array.from({ length: 8 }, (_, at) => engine.open(2 + at, long))).then(
      () => (over = true),
    );
    while (!over) expect(await engine.stepAtOnce(firstStep(0))).toEqual(alone[0]);
    await opening;
    expect(await engine.step(firstStep(2 + (round % 8)))).toEqual(alone[1]);
  }
  await engine.dispose();
});

test("a kept prompt does not keep its call alive", async () => {
  setFlagsFromString("--expose-gc");
  const model = await loadGenerator(folderOf("llama"));
  const call = async (source) => {
    const rule = () => ({});
    await model.generate(source, { maxNewTokens: 2, rules: [rule] });
    return new WeakRef(rule);
  };
  const source = "The ferry left the harbour at dawn, and the town was still asleep. ".repeat(2);
  const first = await call(source);
  await call("Rain.");
  await setImmediate();
  runInNewContext("gc")();
  expect(first.deref()).toBeUndefined();
  const again = model.stream(source, { maxNewTokens: 2 });
  await again.result;
  expect(again.usage.cachedTokens).toBeGreaterThan(16);
  await model.dispose();
});

test("the cache keeps within its budget, and drops what was used longest ago", () => {
  const free = vi.fn();
  const cache = new PromptCache(100, free);
  const finish = (tree, tokens) => {
    cache.add({ tree, tokens, read: tokens.length });
    return cache.release(tree, true);
  };
  const [a, b, c] = [3, 7, 11].map((seed) => tokensOf(40, seed));
  finish(1, a);
  finish(2, b);
  expect(cache.bestFor(Int32Array.of(...a.subarray(0, 30), 1, 2))).toMatchObject({ donor: { tree: 1 }, shared: 30 });
  finish(3, c);
  expect(free.mock.calls.flat()).toEqual([2]);
  finish(4, Int32Array.of(...c, 1));
  expect(free.mock.calls.flat()).toEqual([2, 3]);
  expect(finish(5, tokensOf(101, 13))).toBe(false);
});

test("requests that begin alike share that, together or in turn, and write what they would alone", async () => {
  await using shared = await loadGenerator(folderOf("llama"), { threads: 1 });
  await using apart = await loadGenerator(folderOf("llama"), { threads: 1, promptCache: 0 });
  const prompts = ["sea", "rain", "boat"].map((last) => `${"the ferry left at noon, ".repeat(3)}${last}`);
  const run = async (model, prompt) => {
    const { result, usage } = model.stream(prompt, { maxNewTokens: 6, beams: 2 });
    return { result: await result, cached: usage.cachedTokens };
  };
  await run(shared, prompts[0]);
  const [withCache, without] = await Promise.all(
    [shared, apart].map((model) => Promise.all(prompts.map((each) => run(model, each)))),
  );
  expect(withCache.map(({ result }) => result)).toEqual(without.map(({ result }) => result));
  expect(withCache.every(({ cached }) => cached >= 16) && without.every(({ cached }) => cached === 0)).toBe(true);
});

test("messages go through the chat template, and an encoder-decoder takes the user's last", async () => {
  const messages = [
    { role: "system", content: "be brief" },
    { role: "user", content: "the rain" },
  ];
  const options = { maxNewTokens: 5 };
  await using chat = await loadGenerator(folderOf("llama"), { threads: 1 });
  const short = await chat.generate(messages, options);
  expect(short).toEqual(await chat.generate("the rain", { ...options, system: "be brief" }));
  expect((await chat.generate(messages, { ...options, by: "sentence" })).logProb).toBe(short.logProb);
  const longer = [...messages, { role: "assistant", content: "fell" }, messages[1]];
  expect((await chat.generate(longer, options)).logProb).not.toBe(short.logProb);
  await expect(chat.generate(longer, { ...options, maxSourceTokens: 8 })).rejects.toThrow("Leave out some messages");
  await expect(chat.generate([{ role: "tool", content: "a" }])).rejects.toThrow("Message 1 must have");
  await expect(chat.generate(messages.slice(0, 1))).rejects.toThrow('none with the role "user"');

  await using t5 = await loadGenerator(folderOf("t5"), { threads: 1 });
  for await (const outcome of t5.generateMany([longer, { source: messages }], options)) {
    expect(outcome).toEqual(await t5.generate("the rain", options));
  }
});

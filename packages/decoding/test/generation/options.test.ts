import { expect, test } from "vitest";
import { tableModel } from "../search/table-model.js";

const WORDS = [" a", " b", " c"];
const endless = () => [-50, 0, -1, -2];
const structure = { plan: ["x"], guide: (sentences) => sentences.map(() => ({ x: 1 })) };

test.each([
  [{ num_beams: 4 }, "INVALID_OPTION", /Unknown option "num_beams". The options are .*beams/],
  [{ beams: 0 }, "INVALID_OPTION", /`beams` must be a whole number from 1 to 256, but is 0/],
  [{ beams: "4" }, "INVALID_OPTION", /but is "4"/],
  [{ topP: Number.NaN, sample: true }, "INVALID_OPTION", /`topP` must be a number from 0 to 1, but is NaN/],
  [{ require: "a" }, "INVALID_OPTION", /`require` must be a list/],
  [null, "INVALID_OPTION", /must be an object/],
  [{ topK: 5 }, "CONFLICTING_OPTIONS", /Add `sample`/],
  [{ lengthPenalty: 2 }, "CONFLICTING_OPTIONS", /Set `beams`/],
  [{ beams: 2, best: 3 }, "CONFLICTING_OPTIONS", /`best` is 3, but `beams` is 2/],
  [{ minNewTokens: 9, maxNewTokens: 3 }, "CONFLICTING_OPTIONS", /is 9, above `maxNewTokens`, 3/],
  [{ maxNewTokens: 1000 }, "CONFLICTING_OPTIONS", /1000 positions/],
  [{ maxSourceTokens: 1001 }, "CONFLICTING_OPTIONS", /takes 1000/],
  [{ structure, sample: true }, "CONFLICTING_OPTIONS", /Remove `sample`/],
  [{ structure, maxNewTokens: 2 }, "CANNOT_FIT", /limited to 2 tokens but needs 3/],
  [{ rules: [() => ({ banned: [4] })] }, "INVALID_RULE", /below 4/],
  [{ rules: [async () => ({ banned: [1] })] }, "INVALID_RULE", /at once/],
  [{ rules: [() => ({ ban: [1] })] }, "INVALID_RULE", /banned/],
  [{ rules: [() => ({ banned: [0, 1, 2, 3] })] }, "NO_OUTPUT", /nothing to write/],
])("refuses %j", async (options, code, message) => {
  await expect(tableModel(WORDS).model.generate("x", options)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test.each([
  ["follows the source where the checkpoint has none", {}, "x".repeat(50), {}, 100],
  ["is not transformers' default of 20", { max_length: 20 }, "x", {}, 64],
  ["is the checkpoint's, less the start token", { max_length: 12 }, "x", {}, 11],
  ["grows for phrases", { max_length: 5 }, "x", { require: ["a b c", "c b a"] }, 24],
  ["is the caller's above all", { max_length: 12 }, "x", { maxNewTokens: 30 }, 30],
])("the length limit %s", async (_, config, source, options, tokens) => {
  const result = await tableModel(WORDS, endless, config).model.generate(source, options);
  expect(result).toMatchObject({ tokens, finish: "length", warnings: [{ code: "OUTPUT_CUT" }] });
});

test("the caller's rules see the tokens and change the choice", async () => {
  const rules = [
    (tokens) => ({ banned: [tokens.at(-1)] }),
    (_, generated) => ({ biases: generated === 2 ? [[3, 9]] : [] }),
  ];
  expect((await tableModel(WORDS, endless).model.generate("x", { rules, maxNewTokens: 4 })).text).toBe(" a b c a");
});

test("unseeded sampling differs from call to call, and reports the seed that repeats it", async () => {
  const { model } = tableModel(WORDS, endless);
  const [first, second] = await Promise.all([1, 2].map(() => model.generate("x", { sample: true })));
  expect(first.text).not.toBe(second.text);
  expect((await model.generate("x", { sample: true, seed: first.seed })).text).toBe(first.text);
});

test.each([
  [{ eta_cutoff: 0.9 }, /eta_cutoff = 0.9 is not supported/],
  [{ forced_bos_token_id: 4 }, /forced_bos_token_id = 4 is not valid/],
])("a checkpoint's setting %j is never ignored", (config, message) => {
  expect(() => tableModel(WORDS, endless, config)).toThrow(message);
});

test.each([
  ["an object", { width: 4 }, "{ width: 4 }"],
  ["one with no prototype", Object.create(null), "[Object: null prototype] {}"],
  ["a list that JSON cannot write", [4n], "[ 4n ]"],
])("a wrong option is shown as it is: %s", async (_, beams, shown) => {
  await expect(tableModel(WORDS).model.generate("x", { beams })).rejects.toMatchObject({
    code: "INVALID_OPTION",
    message: expect.stringContaining(`but is ${shown}.`),
  });
});

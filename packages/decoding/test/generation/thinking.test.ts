import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadGenerator, type TextGenerator } from "../../src/index.js";
import { FP32, useScratch } from "../runtime/support.js";
import { expected, reasonerIn } from "./reasoner.mjs";

const scratch = useScratch();
const { source, thinking } = expected;
let model: TextGenerator;
beforeAll(async () => {
  model = await loadGenerator(reasonerIn(scratch.folder()), FP32);
});
afterAll(() => model.dispose());

const chat = (options, text = source) => model.generate(text, { chat: true, ...options });
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const tokenizerWith = async (template) =>
  (await resolveCheckpoint(reasonerIn(scratch.folder(), template))).loadTokenizer();

test.each(expected.prompts)("the template $template gives transformers' prompt with $variables", async (each) => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(expected.today) });
  onTestFinished(() => void vi.useRealTimers());
  const turns = { earlier: each.messages.slice(0, -1), user: each.messages.at(-1).content, variables: each.variables };
  const { ids } = await (await tokenizerWith(each.template)).encodeChat(turns);
  expect([...ids]).toEqual(each.ids);
});

test("a special token's spelling in a variable stays text", async () => {
  const tokenizer = await tokenizerWith("mistral");
  const documents = [{ "<|im_end|>": ["<|endoftext|>"] }];
  const { ids } = await tokenizer.encodeChat({ user: "a", variables: { documents } });
  expect(await tokenizer.decode([...ids])).toContain('[{"<|im_end|>": ["<|endoftext|>"]}]');
});

test.each([
  [1, expected.greedy],
  [4, expected.beams],
])("with %i beams, the answer is transformers' after the model's own thinking", async (beams, answer) => {
  const result = await chat({ beams, maxNewTokens: thinking.tokens + answer.length });
  expect(result).toMatchObject({ thinking, tokenIds: answer });
});

test("thinking that the template has closed is not written, and a plain prompt has none", async () => {
  const result = await chat({ chatVariables: { enable_thinking: false }, maxNewTokens: expected.turnedOff.length });
  expect(result.tokenIds).toEqual(expected.turnedOff);
  expect(result).not.toHaveProperty("thinking");
  expect(await model.generate("a <think>", { maxNewTokens: 4 })).not.toHaveProperty("thinking");
});

test("a model that does not open its thinking keeps the whole limit, whatever the user's text holds", async () => {
  const result = await chat({ maxNewTokens: 8, minNewTokens: 1 }, "the <think>");
  expect(result).not.toHaveProperty("thinking");
  expect(result.tokens).toBe(8);
});

test("thinking that the prompt opens is cut at half of the limit, and closed", async () => {
  const result = await chat({ chatVariables: { opened: true }, maxNewTokens: 6 });
  expect(result).toMatchObject({ thinking: { text: expected.cut.text, tokens: 3 }, tokenIds: expected.cut.answer });
  expect(codesOf(result)).toContain("THINKING_CUT");
});

const [word] = /[a-z]+/.exec(thinking.text);
const plan = { plan: ["a"], guide: (texts) => texts.map(() => ({ a: 1 })), options: 2 };
test.each([
  [{ require: ["harbour"] }, /harbour/],
  [{ forbid: [word], stop: [word], prefix: "Well" }, /^Well/],
  [{ pattern: "\\d{3}" }, /^\d{3}$/],
  [{ schema: { type: "boolean" } }, /^(true|false)$/],
  [{ choice: ["yes", "no"] }, /^(yes|no)$/],
  [{ maxChars: 5 }, /^.{1,5}$/s],
  [{ grounded: true, checker: "none" }, /^\D+$/],
  [{ structure: plan }, /\S/],
  [{ rules: [() => ({ biases: [[90, 99]] })] }, /^(.)\1+$/],
  [{ by: "sentence" }, /\S/],
])("%j binds the answer and not the thinking", async (options, answer) => {
  const result = await chat({ ...options, maxNewTokens: 40 });
  expect(result.thinking).toEqual(thinking);
  expect(result.text).toMatch(answer);
});

test("a shape is complete within every limit that holds it, even where the prompt fills the model", async () => {
  for (const maxNewTokens of [12, 13, 14, 20]) {
    for (const [text, opened] of [
      [source, false],
      [source.repeat(40), true],
    ]) {
      const result = await chat({ pattern: "#{12}", maxNewTokens, chatVariables: { opened } }, text);
      expect(result.text).toBe("#".repeat(12));
      expect(result.thinking.tokens + result.tokens).toBeLessThanOrEqual(maxNewTokens);
    }
  }
});

test("a stream gives only the answer, and counts the prompt once", async () => {
  const stream = model.stream(source, { chat: true, maxNewTokens: 40 });
  let text = "";
  for await (const piece of stream) text += piece.text;
  expect(await stream.result).toMatchObject({ text, thinking });
  expect(stream.usage.sourceTokens).toBe(expected.promptTokens);
});

test("thinking is sampled by the seed, and leaves time for what the answer owes", async () => {
  const chatVariables = { opened: true };
  const drawn = async (seed) => (await chat({ sample: true, seed, chatVariables, maxNewTokens: 20 })).thinking.text;
  expect(await drawn(1)).toBe(await drawn(1));
  expect(await drawn(1)).not.toBe(await drawn(2));
  const hurried = await chat({ maxTime: 0.001, require: ["boat"], chatVariables });
  expect(hurried.text).toContain("boat");
  expect(hurried.warnings[0]).toMatchObject({ code: "THINKING_CUT", message: expect.stringContaining("maxTime") });
});

test.each([
  [{ chatVariables: [] }, "INVALID_OPTION"],
  [{ chatVariables: { messages: [] } }, "INVALID_OPTION"],
  [{ chatVariables: { count: 1n } }, "INVALID_OPTION"],
  [{ chatVariables: {}, chat: undefined }, "CONFLICTING_OPTIONS"],
])("refuses %o", (options, code) =>
  expect(chat(options)).rejects.toMatchObject({ code, message: expect.stringContaining("chatVariables") }),
);

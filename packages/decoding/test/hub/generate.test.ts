// Small real models from the hub, on texts of our own.
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { loadGenerator, loadGuide } from "../../src/index.js";
import { fixtureRows } from "../generation/support.js";

const cases = fixtureRows("hub-outputs.jsonl");
const DOWNLOAD = { timeout: 900_000 };
const loaded = new Map();

function load(name, precision, loader = loadGenerator) {
  const key = `${name} ${precision}`;
  if (!loaded.has(key)) loaded.set(key, loader(name, { precision, threads: 1 }));
  return loaded.get(key);
}
afterAll(() => Promise.all([...loaded.values()].map(async (model) => (await model).dispose())));

test.each(cases)(
  "$model with $beams beams equals transformers in fp32",
  DOWNLOAD,
  async ({ model, source, beams, tokenIds, text }) => {
    expect(await (await load(model, "fp32")).generate(source, { beams, maxNewTokens: 48 })).toMatchObject({
      tokenIds,
      text,
    });
  },
);

test("int8 Flan-T5 finds fp32's outputs about as likely as fp32 does", DOWNLOAD, async () => {
  const name = "google/flan-t5-small";
  for (const { source, tokenIds } of cases.filter(({ model }) => model === name)) {
    const forced = {
      rules: [(_, generated) => ({ biases: [[tokenIds[generated], 1e4]] })],
      maxNewTokens: tokenIds.length,
    };
    const [exact, quick] = await Promise.all(
      ["fp32", "int8"].map(async (each) => (await load(name, each)).generate(source, forced)),
    );
    expect(Math.abs(exact.logProb - quick.logProb) / tokenIds.length).toBeLessThan(0.05);
  }
});

test.each(["東京", "{x}"])("T5 refuses %s by name, as it could only write <unk>", DOWNLOAD, async (phrase) => {
  const model = await load("google-t5/t5-small", "int8");
  await expect(model.generate("Hello", { require: [phrase] })).rejects.toMatchObject({
    code: "UNSPELLABLE_PHRASE",
    message: expect.stringContaining(phrase),
  });
});

test("T5 meets a name typed with its accent apart", DOWNLOAD, async () => {
  const model = await load("google-t5/t5-small", "int8");
  const { text, constraints } = await model.generate("translate English to French: Renee is here.", {
    require: ["Rene\u0301e"],
  });
  expect([text, constraints[0].met]).toEqual([expect.stringContaining("Renée"), true]);
});

test("T5's clean-up of spaces gives way to a required phrase", DOWNLOAD, async () => {
  const { text } = await (await load("google-t5/t5-small", "int8")).generate(cases[0].source, { require: ["river ."] });
  expect(text).toContain("river .");
});

test("a summary holds the required names and follows a sentiment plan", DOWNLOAD, async () => {
  const model = await load("google-t5/t5-small", "int8");
  const guide = await load("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "int8", loadGuide);
  const plan = ["POSITIVE", "NEGATIVE"];
  const result = await model.generate(cases[0].source, {
    require: ["Okafor", "Marlow Bay"],
    structure: { plan, guide },
  });
  expect(result.text).toMatch(/\bOkafor\b/);
  expect(result.text).toMatch(/\bMarlow Bay\b/);
  expect(result.sentences.map(({ predicted }) => predicted)).toEqual(plan);
});

const warningsOf = ({ warnings }) => Object.fromEntries(warnings.map(({ code, message }) => [code, message]));

test("what T5 cannot write or read is said", DOWNLOAD, async () => {
  const model = await load("google-t5/t5-small", "fp32");
  const translate = (text) => model.generate(`translate English to German: ${text}`);
  expect(warningsOf(await translate("Save changes"))).toEqual({
    OUTPUT_UNKNOWN_TOKEN: expect.stringContaining('"[?]nderungen'),
  });
  expect(warningsOf(await translate("Great job 👍 in 東京")).SOURCE_UNREADABLE).toContain('"👍", "東", "京"');
  expect((await translate("The house is small.")).warnings).toEqual([]);
});

test("GPT-2 never ends in half a character", DOWNLOAD, async () => {
  const model = await load("openai-community/gpt2", "fp32");
  expect((await model.generate("🎉".repeat(6), { maxNewTokens: 4 })).text).toBe("🎉");
});

test.each(["google-t5/t5-small", "openai-community/gpt2"])(
  "%s reads a huge source as it reads the part that it keeps",
  DOWNLOAD,
  async (name) => {
    const model = await load(name, "int8");
    const part = cases
      .map(({ source }) => source)
      .join(" ")
      .slice(0, 900);
    const options = { maxSourceTokens: 64, maxNewTokens: 4 };
    const huge = await model.generate(`${part} ${"filler ".repeat(100_000)}${part}`, options);
    expect(huge.logProb).toBe((await model.generate(part, options)).logProb);
  },
);

test.each([10, 15])("T5 tries each of %i labels, or names those that it lacks", DOWNLOAD, async (length) => {
  const model = await load("google-t5/t5-small", "int8");
  const plan = Array.from({ length }, (_, at) => `label ${at}`);
  const guide = (texts) => texts.map(() => Object.fromEntries(plan.map((label) => [label, 1 / length])));
  const article = readFileSync(new URL("../../../../examples/article.txt", import.meta.url), "utf8");
  const result = await model.generate(`summarize: ${article}`, { structure: { plan, guide, options: 2, keep: 1 } });
  const named = /no sentence for (.*?)\./.exec(warningsOf(result).LABEL_MISSED ?? "")?.[1] ?? "";
  expect([...result.sentences.map(({ label }) => label), ...JSON.parse(`[${named}]`)]).toEqual(plan);
  expect(Math.max(...result.sentences.map(({ text }) => text.split(" ").length))).toBeLessThan(192);
});

test("64 options for each of 64 drafts are more than T5's default budget", DOWNLOAD, async () => {
  const structure = { plan: ["a", "a"], guide: (texts) => texts.map(() => ({ a: 1 })), options: 64, keep: 64 };
  await expect((await load("google-t5/t5-small", "int8")).generate("x", { structure })).rejects.toMatchObject({
    code: "OVER_MEMORY_BUDGET",
  });
});

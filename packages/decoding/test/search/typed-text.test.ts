// Text as people type it, and text that tokens cut in half.
import { expect, test } from "vitest";
import { scriptedModel, tableModel } from "./table-model.js";

const house = () =>
  scriptedModel([
    [" Es", " ist", " klein", "."],
    [" Es", " ist", " winzig", "."],
  ]).model;

test.each(["ist\u00a0klein", "ist  klein", "ist\tklein"])(
  "forbidding %j forbids it with a plain space",
  async (phrase) => {
    expect((await house().generate("x")).text).toBe(" Es ist klein.");
    expect((await house().generate("x", { forbid: [phrase] })).text).toBe(" Es ist winzig.");
  },
);

test.each([
  ["driver's licence", "The driver’s licence is new."],
  ["driver’s licence", "The driver's\u00a0licence is new."],
])("the term %j is found in %j", async (term, source) => {
  const { constraints } = await house().generate(source, { glossary: { [term]: "winzig" } });
  expect(constraints).toMatchObject([{ phrase: "winzig", met: true, from: "glossary" }]);
});

test.each([
  ["Das Fest beginnt am 4. Mai in Bonn.", "Alle sind eingeladen."],
  ["The score was 4.", "Then it rained."],
])("a plan's first sentence is %j", async (...sentences) => {
  const { model } = scriptedModel([sentences.join(" ").match(/ ?\w+| ?\S/g)]);
  const guide = (texts) => texts.map(() => ({ any: 1 }));
  const result = await model.generate("x", { structure: { plan: ["any", "any"], guide } });
  expect(result.sentences.map(({ text }) => text)).toEqual(sentences);
});

test.each([
  [1, "a"],
  [2, "a"],
  [3, "a 東"],
  [4, "a 東京"],
])("cut after %i tokens that split characters, the text is %j", async (maxNewTokens, expected) => {
  const bytes = Buffer.from(" 東京");
  const pieces = ["a", bytes.subarray(0, 2), bytes.subarray(2, 5), bytes.subarray(5)];
  const { model, facts } = tableModel(pieces, (tokens) =>
    Array.from({ length: 5 }, (_, token) => (token === tokens.length + 1 ? 0 : -40)),
  );
  facts.tokenizer.decode = async (ids) => Buffer.concat(ids.map((id) => Buffer.from(pieces[id - 1]))).toString();
  expect(await model.generate("x", { maxNewTokens })).toMatchObject({ text: expected, tokens: maxNewTokens });
});

test("a phrase is not padded with spaces, however much the model likes them", async () => {
  const { model } = tableModel([" Ann", " ", "Lee"], (tokens) =>
    tokens.length === 0 ? [-9, 0, -9, -9] : [-5, -9, 0, -7],
  );
  const { text } = await model.generate("x", { require: ["Ann Lee"], beams: 4, maxNewTokens: 12 });
  expect(text).toContain("Ann Lee");
});

// Where a required phrase goes, and what is said of it.
import { expect, test } from "vitest";
import { tableModel } from "./table-model.js";

/** `next` maps a text so far to the logits of the words that may follow, with "" for the end. All others have -20. */
function modelOf(next, otherwise = {}) {
  const words = [...new Set([...Object.values(next), otherwise].flatMap(Object.keys))].filter(Boolean);
  return tableModel(words, (tokens) => {
    const row = next[tokens.map((token) => words[token - 1]).join("")] ?? otherwise;
    return ["", ...words].map((word) => row[word] ?? -20);
  });
}

const NEWS = {
  "": { " Nike": 0 },
  " Nike": { " spoke": 0 },
  " Nike spoke": { ".": 0, " Morgan": -8.5 },
  " Nike spoke Morgan": { ".": 0 },
  " Nike spoke Morgan.": { "": 0 },
  " Nike spoke.": { "": 0, " Morgan": -4 },
  " Nike spoke. Morgan": { " agreed": 0, " sang": 0, " ran": 0, " won": 0, " left": 0, " sat": 0, " lost": -0.1 },
};
for (const verb of Object.keys(NEWS[" Nike spoke. Morgan"])) {
  NEWS[` Nike spoke. Morgan${verb}`] = { " too": 0, " then": -0.1, " later": -0.1, " again": -0.1, " fast": -0.1 };
  NEWS[` Nike spoke. Morgan${verb} too`] = { ".": 0, " too": -0.1, " then": -0.1, " later": -0.1, " again": -0.1 };
  NEWS[` Nike spoke. Morgan${verb} too.`] = { "": 0 };
}

test("a name gets a sentence of its own, though tacking it on is likelier", async () => {
  const { model, score, pieces } = modelOf(
    NEWS,
    Object.fromEntries([..."abcdefghij"].map((letter) => [` ${letter}`, 0])),
  );
  const result = await model.generate("x", { require: ["Morgan"] });
  expect(result.text).toMatch(/^ Nike spoke\. Morgan \w+ too\.$/);
  const tacked = [" Nike", " spoke", " Morgan", ".", ""].map((word) => pieces.indexOf(word));
  expect(score(tacked, "x")).toBeGreaterThan(result.logProb);
  expect(result.constraints[0].cost).toBeCloseTo(4, 4);
  expect(result.warnings).toEqual([]);
});

test("a phrase that fits nowhere is not padded, and is reported with its cost", async () => {
  const { model } = modelOf(
    {
      "": { " It": 0, " We": 0 },
      " It": { " works": 0, " York": -11 },
      " It works": { "": 0, " pad": -3 },
      " It York": { " works": 0 },
      " It York works": { "": 0 },
    },
    { " pad": 0, "": -3, " York": -14 },
  );
  const { text, constraints, warnings } = await model.generate("x", { require: ["York", "It"] });
  expect(text).toBe(" It York works");
  expect(constraints.map(({ cost }) => cost)).toEqual([expect.closeTo(11, 4), 0]);
  expect(warnings).toEqual([{ code: "PHRASE_MISFIT", message: expect.stringMatching(/"York" may not fit.* 11\.0/) }]);
});

test("the text is not dropped to make a phrase cheap", async () => {
  const long = Array.from({ length: 16 }, (_, at) => ` w${at}`);
  const next = { "": { " York": -6, " w0": 0 }, " York": { "": 0 } };
  for (let at = 1; at <= long.length; at++) {
    next[long.slice(0, at).join("")] = { [long[at] ?? ""]: 0, ...(at === 15 && { " York": -7 }) };
  }
  next[`${long.slice(0, 15).join("")} York`] = { "": 0 };
  expect((await modelOf(next).model.generate("x", { require: ["York"] })).text).toBe(
    `${long.slice(0, 15).join("")} York`,
  );
});

test("a phrase is not repeated in place of the text", async () => {
  const long = Array.from({ length: 12 }, (_, at) => ` w${at}`);
  const next = { "": { " York": -5, " w0": 0 } };
  for (let at = 1; at <= long.length; at++) {
    next[long.slice(0, at).join("")] = { [long[at] ?? ""]: 0, ...(at === 11 && { " York": -7 }) };
  }
  next[`${long.slice(0, 11).join("")} York`] = { "": 0 };
  const { model } = modelOf(next, { " York": 0, "": -2 });
  expect((await model.generate("x", { require: ["York"] })).text).toBe(`${long.slice(0, 11).join("")} York`);
});

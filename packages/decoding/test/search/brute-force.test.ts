// With a beam wide enough to hold every path, a search must find what trying every output finds.
import { expect, test } from "vitest";
import { EOS, occurrences, tableModel } from "./table-model.js";

const WORDS = [" a", " b", "a", " "];
const CASED = [" a", " B", "a", " "];
const LIMIT = 5;

function* allOutputs(tokens = []) {
  if (tokens.length === LIMIT || tokens.at(-1) === EOS) yield tokens;
  else for (let token = 0; token <= WORDS.length; token++) yield* allOutputs([...tokens, token]);
}

test.each([
  [{}, () => true],
  [{ require: ["a"] }, (text) => occurrences(text, "a") > 0],
  [{ require: ["aa"] }, (text) => occurrences(text, "aa") > 0],
  [{ require: ["a b", "b a"] }, (text) => occurrences(text, "a b") > 0 && occurrences(text, "b a") > 0],
  [{ require: ["b", "b"] }, (text) => occurrences(text, "b") > 1],
  [{ require: [["ba", "b b"]] }, (text) => occurrences(text, "ba") + occurrences(text, "b b") > 0],
  [{ forbid: ["a"] }, (text) => occurrences(text, "a") === 0],
  [
    { require: ["ba"], forbid: ["b", "a a"] },
    (text) => occurrences(text, "ba") > 0 && !occurrences(text, "b") && !occurrences(text, "a a"),
  ],
  [{ require: ["b", "a"], ordered: true }, (text) => /\bb\b.*\ba\b/.test(text)],
  [{ require: ["a b", "b a"], ordered: true }, (text) => /\ba b\b.*\bb a\b/.test(text)],
  [{ require: ["a", ["b", "aa"], "a"], ordered: true }, (text) => /\ba\b.*\b(b|aa)\b.*\ba\b/.test(text)],
  [{ require: ["ba", "A"], ignoreCase: true }, (text) => /\bba\b/i.test(text) && /\ba\b/i.test(text)],
  [{ forbid: ["A", "b"], ignoreCase: true }, (text) => !/\b[ab]\b/i.test(text)],
  [{ require: ["b", "Aa"], ordered: true, ignoreCase: true }, (text) => /\bb\b.*\baa\b/i.test(text)],
  [
    { glossary: { one: "ba", two: ["aa", "b b"], thr: "b" } },
    (text, source) => ({ one: /\bba\b/, two: /\b(aa|b b)\b/, three: /^/ })[source].test(text),
  ],
  [
    { require: ["b", "a"], ordered: true, extract: () => ["a b", "東"] },
    (text) => /\bb\b.*\ba\b/.test(text) && /\ba b\b/.test(text),
  ],
  // The filter rewards no phrase, so with room for every path it gives the plain best.
  [{ require: ["ba"], forbid: ["a"], enforce: "filter" }, (text) => occurrences(text, "a") === 0],
])("%j gives the best output that obeys", async (phrases, obeys) => {
  const { model, score, pieces } = tableModel(phrases.ignoreCase ? CASED : WORDS, undefined, {
    early_stopping: "never",
  });
  for (const source of ["one", "two", "three"]) {
    const [best] = [...allOutputs()]
      .filter((tokens) =>
        obeys(
          tokens
            .map((token) => pieces[token])
            .join("")
            .replace(/ +/g, " "),
          source,
        ),
      )
      .map((tokens) => ({ tokens, rank: score(tokens, source) / tokens.length }))
      .sort((a, b) => b.rank - a.rank);
    const result = await model.generate(source, { ...phrases, beams: 256, maxNewTokens: LIMIT });
    expect(result.tokenIds).toEqual(best.tokens);
  }
});

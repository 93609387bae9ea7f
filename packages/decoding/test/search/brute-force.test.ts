// With a beam wide enough to hold every path, a search must find what trying every output finds.
import { expect, test } from "vitest";
import { EOS, occurrences, scrambled, tableModel } from "./table-model.js";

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
    const spell = (tokens) => tokens.map((token) => pieces[token]).join("");
    const valid = [...allOutputs()].filter((tokens) => obeys(spell(tokens).replace(/ +/g, " "), source));
    const bestBy = (rank) => valid.reduce((best, each) => (rank(each) > rank(best) ? each : best));
    const found = async (options) =>
      (await model.generate(source, { ...phrases, ...options, beams: 256, maxNewTokens: LIMIT })).tokenIds;

    const likeliest = bestBy((tokens) => score(tokens, source) / tokens.length);
    expect(await found({ lengthPenalty: 1 })).toEqual(likeliest);
    expect(await found({ allocation: "dba" })).toEqual(likeliest);
  }
});

// The ranking of docs/phrases.md. This model's own text is " a" four times, at a known cost, and then it ends.
test.each([[["b"]], [["ba"]], [["b", "b"]], [["b a", "aa"]]])("%j gives the output that fits best", async (require) => {
  const noise = scrambled(WORDS.length + 1, 7);
  const logits = (tokens, source) => {
    const row = noise(tokens, source);
    if (tokens.every((token) => token === 1)) row[tokens.length < 4 ? 1 : EOS] = 9;
    return row;
  };
  const { model, score, pieces } = tableModel(WORDS, logits, { early_stopping: "never" });
  for (const source of ["one", "two", "three", "four", "five", "six"]) {
    const reward = (-0.7 * score([1, 1, 1, 1], source)) / 4;
    const fit = (tokens) => {
      const costs = tokens.map((_, at) => score(tokens.slice(0, at), source) - score(tokens.slice(0, at + 1), source));
      const ending = tokens.at(-1) === EOS ? 3 * Math.max(0, costs.at(-1) - 2) : 5;
      const paid = costs.reduce((sum, cost) => sum + cost + Math.max(0, cost - 5), 0);
      // Within five tokens, only a run of one token can loop.
      const looping = tokens.filter((token, at) => at >= 3 && tokens.slice(at - 3, at).every((each) => each === token));
      return reward * tokens.length - 3 * looping.length - paid - ending - Math.max(0, 0.75 * 5 - tokens.length);
    };
    const holds = (text) =>
      require.every((each) => occurrences(text, each) >= require.filter((one) => one === each).length);
    const [best] = [...allOutputs()]
      .filter((tokens) => holds(tokens.map((token) => pieces[token]).join("")))
      .sort((a, b) => fit(b) - fit(a));
    expect((await model.generate(source, { require, beams: 256, maxNewTokens: LIMIT })).tokenIds).toEqual(best);
  }
});

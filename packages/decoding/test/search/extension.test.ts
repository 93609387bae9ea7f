// A constraint and a scorer that the searches have never heard of, beside phrases and a plan.
import { maskOf } from "@steerbeam/core-native";
import { expect, test } from "vitest";
import { prepareRequest } from "../../src/generation/request.js";
import { all, BROKEN, FREE } from "../../src/search/constraint.js";
import { EOS, occurrences, scrambled, tableModel } from "./table-model.js";

/** No word with an e. With a mask the select kernel leaves such tokens out; without one the search refuses them. */
function noE(pieces: string[], masked: boolean) {
  const state = {
    ...FREE,
    after: (token) => (pieces[token].includes("e") ? BROKEN : state),
    ...(masked ? { mask: maskOf(pieces.length, (token) => !pieces[token].includes("e")) } : { refuses: true }),
  };
  return state;
}

/** Dislikes a sentence that ends as an earlier one did. */
const variety = {
  at: "sentence",
  weight: 2,
  score: (items) => items.map(({ before, text }) => (before.includes(text.split(" ").at(-1)) ? 0.2 : 1)),
};

async function generate({ model, facts }, source, { require = [], ...options }, constraint, scorers = []) {
  const phrases = { require, added: [], forbid: [], ordered: false, ignoreCase: false };
  const { task, strategy, ...request } = await prepareRequest(source, { phrases, warnings: [] }, options, facts);
  return model.run({
    ...request,
    task: { ...task, constraint: all(task.constraint, constraint) },
    strategy: { ...strategy, scorers: [...(strategy.scorers ?? []), ...scorers] },
  });
}

const best = (texts, worth) => texts.reduce((leader, each) => (worth(each) > worth(leader) ? each : leader));
const SETUPS = ["one", "two", "three", "four"].flatMap((source) => [true, false].map((masked) => [source, masked]));

test.each(SETUPS)("a beam for %s finds the best output with a phrase and no e, masked: %s", async (source, masked) => {
  const table = tableModel([" a", " be", "e", "b"], undefined, { early_stopping: "never" });
  const spell = (tokens) => tokens.map((token) => table.pieces[token]).join("");
  const grow = (tokens) =>
    tokens.length === 5 || tokens.at(-1) === EOS
      ? [tokens]
      : [0, 1, 2, 3, 4].flatMap((each) => grow([...tokens, each]));
  const worth = (tokens) => table.score(tokens, source) / tokens.length;
  const withPhrase = grow([]).filter((tokens) => occurrences(spell(tokens), "ab") > 0);
  const expected = best(
    withPhrase.filter((tokens) => !spell(tokens).includes("e")),
    worth,
  );

  const options = { require: ["ab"], beams: 256, maxNewTokens: 5, lengthPenalty: 1 };
  expect((await generate(table, source, options, noE(table.pieces, masked))).tokenIds).toEqual(expected);
});

test.each(SETUPS)("a plan for %s finds the best text under both, masked: %s", async (source, masked) => {
  const slots = [[" It", " She", " Ann"], [" won", " lost", " fell", " sang"], ["."]];
  const words = slots.flat();
  const noise = scrambled(words.length + 1, 1);
  // Words with an e are the likeliest, so that the constraint matters.
  const table = tableModel(words, (tokens, context) =>
    noise(tokens, context).map((logit, token) =>
      slots[tokens.length % 3].includes(words[token - 1]) ? logit + Number(words[token - 1].includes("e")) : -Infinity,
    ),
  );
  const up = (text) => (/won/.test(text) ? 0.9 : /sang/.test(text) ? 0.6 : 0.1);
  const plan = ["up", "up", "down"];
  const sentences = slots[0].flatMap((subject) => slots[1].map((verb) => [subject, verb, "."]));
  const texts = sentences.flatMap((a) => sentences.flatMap((b) => sentences.map((c) => [a, b, c])));
  // A mask moves the probability of what it hides to the other tokens, as a ban does.
  const probability = (tokens, word) =>
    Math.exp(table.score([...tokens, words.indexOf(word) + 1], source) - table.score(tokens, source));
  const logProb = (text) =>
    text.flat().reduce((sum, word, at, flat) => {
      const tokens = flat.slice(0, at).map((each) => words.indexOf(each) + 1);
      const allowed = slots[at % 3].filter((each) => !masked || !each.includes("e"));
      return (
        sum + Math.log(probability(tokens, word) / allowed.reduce((mass, each) => mass + probability(tokens, each), 0))
      );
    }, 0);
  const worth = (text) =>
    text.reduce((sum, [, verb], at) => {
      const repeats = text.slice(0, at).some(([, earlier]) => earlier === verb);
      return sum + Math.log(plan[at] === "up" ? up(verb) : 1 - up(verb)) + 2 * Math.log(repeats ? 0.2 : 1);
    }, logProb(text) / 9);
  const expected = best(
    texts.filter((text) => /Ann/.test(text.join()) && !/e/.test(text.join())),
    worth,
  );

  const guide = (batch) => batch.map((text) => ({ up: up(text), down: 1 - up(text) }));
  const options = {
    require: ["Ann"],
    topP: 1,
    topK: 0,
    temperature: 5,
    structure: { plan, guide, options: 64, keep: 64 },
  };
  const { text } = await generate(table, source, options, noE(table.pieces, masked), [variety]);
  expect(text).toBe(expected.flat().join(""));
  expect(text).toContain("sang");
});

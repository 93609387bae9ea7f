import { expect, test } from "vitest";
import { scrambled, tableModel } from "./table-model.js";

const WORDS = [" a", " b", " New", " York", " é", "."];

test.each(["strict", "filter"])(
  "under %s, the steps lead to the output, at the model's own prices",
  async (enforce) => {
    const { model, score } = tableModel(WORDS);
    const options = {
      require: ["New York"],
      enforce,
      maxNewTokens: 8,
      ...(enforce === "filter" && { filterRank: 1, beams: 2 }),
    };
    const { explanation, ...result } = await model.generate("x", { ...options, explain: true });
    expect(result).toEqual(await model.generate("x", options));

    const { path, steps, topBank } = explanation;
    const tokens = result.tokenIds;
    expect(topBank).toBe(2);
    for (const [at, { text, start, end, logProb, favourite }] of path.entries()) {
      const row = scrambled(7)(tokens.slice(0, at), [120]);
      const likeliest = row.indexOf(Math.max(...row));
      expect(result.text.slice(start, end)).toBe(text.trim());
      expect(logProb).toBeCloseTo(score(tokens.slice(0, at + 1), "x") - score(tokens.slice(0, at), "x"), 4);
      if (likeliest > 0) expect(favourite?.text).toBe(likeliest === tokens[at] ? undefined : WORDS[likeliest - 1]);
    }
    let parent = 0;
    for (const [at, { text, bank }] of path.slice(0, -1).entries()) {
      const chosen = steps[at].live.findIndex((each) => each.chosen);
      expect(steps[at].live[chosen]).toMatchObject({ text, bank, parent });
      parent = chosen;
    }
    const refused = new Set(steps.flatMap((step) => step.refused.map(({ text }) => text)));
    expect(refused.has(" New")).toBe(enforce === "filter");
  },
);

test("a plan's rounds hold the output's sentences, each after the one before", async () => {
  const guide = (sentences) => sentences.map((text) => ({ up: 1 / text.length, down: 0.1 }));
  const { explanation, sentences } = await tableModel(WORDS, scrambled(7, 1)).model.generate("x", {
    structure: { plan: ["up", "down", "up"], guide, keep: 2, guideOn: "all", guideWeight: 2 },
    explain: true,
  });
  let parent = -1;
  let terms = 0;
  for (const [round, options] of explanation.rounds.entries()) {
    const chosen = options.find((option) => option.chosen);
    terms += Math.log(sentences[round].probability);
    expect(chosen).toMatchObject({ ...sentences[round], parent, survived: true });
    expect(chosen.score).toBeCloseTo(chosen.likelihood + 2 * terms, 9);
    expect(options.map(({ survived }) => survived).lastIndexOf(true)).toBe(round < 2 ? 1 : 0);
    parent = options.indexOf(chosen);
  }
  expect(explanation.rounds).toHaveLength(3);
});

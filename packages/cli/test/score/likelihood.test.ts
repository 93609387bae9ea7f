import { loadGenerator } from "@steerbeam/decoding";
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "../datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

// The reference is a search that is made to write the same tokens.
test.each([
  ["bart", "say: ", "the ferry left"],
  ["gpt2", "say: ", " ferry left"],
])(
  "%s gives a text the log-probability that a search finds for it",
  { timeout: 120_000 },
  async (name, prompt, text) => {
    await using model = await loadGenerator(fixtureModel(name), { precision: "fp32", threads: 1 });
    const source = `${prompt}The`;
    const { tokenIds } = await model.generate(source, { prefix: text, maxNewTokens: 40, beams: 1 });
    const [{ tokens }] = await model.likelihood(source, [text], { ended: false });
    const wanted = name === "bart" ? [...tokenIds.slice(0, tokens + 1), 2] : tokenIds.slice(0, tokens);
    const found = await model.generate(source, {
      rules: [(_, at) => ({ biases: [[wanted[at] ?? 0, 1e4]] })],
      maxNewTokens: wanted.length + Number(name === "bart"),
      minNewTokens: 0,
      noRepeatNgram: 0,
      beams: 1,
    });
    expect(found.text).toBe(text);

    shop.write("rows.jsonl", jsonLines([{ source: "The", text }]));
    const flags = ["--likelihood-model", fixtureModel(name), "--template", `${prompt}{source}`, "--precision", "fp32"];
    const { stdout, stderr } = await shop.run([
      "score",
      "--input",
      "rows.jsonl",
      "--metrics",
      "likelihood",
      "--json",
      ...flags,
    ]);
    expect(JSON.parse(stdout).likelihood.logProb, stderr).toBeCloseTo(found.logProb, 3);
  },
);

test("the metric needs its model", async () => {
  const { status, stderr } = await shop.run(["score", "--input", "rows.jsonl", "--metrics", "likelihood"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("--likelihood-model")]);
});

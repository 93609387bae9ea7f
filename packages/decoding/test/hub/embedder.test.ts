// Against the bert_score and sentence-transformers packages, as tools/reference/make_embeddings.py recorded them.
import { readFileSync } from "node:fs";
import { bertScore } from "@steerbeam/metrics";
import { expect, onTestFinished, test } from "vitest";
import { loadEmbedder } from "../../src/runtime/embedder.js";

const fixture = JSON.parse(readFileSync(new URL("../fixtures/embeddings.json", import.meta.url), "utf8"));

const DOWNLOAD = { timeout: 900_000 };

async function load(name) {
  const embedder = await loadEmbedder(name);
  onTestFinished(() => embedder.dispose());
  return embedder;
}

test("BERTScore on roberta-base, plain and with idf and rescaling", DOWNLOAD, async () => {
  const embedder = await load("FacebookAI/roberta-base");
  const items = fixture.items.map(([candidate, ...references]) => ({ candidate, references }));
  for (const { options, items: expected } of fixture.bertScore) {
    const gaps = [];
    const onItem = (result, index) => {
      for (const [key, value] of Object.entries(expected[index])) gaps.push(Math.abs(result[key] - value));
    };
    const { warnings } = await bertScore.corpus(items, { ...options, embedder, onItem });
    expect(gaps).toHaveLength(3 * items.length);
    expect(Math.max(...gaps)).toBeLessThan(1e-4);
    expect(warnings).toEqual([
      { code: "EMPTY_CANDIDATE", message: expect.stringMatching(/^1 of 7 items/) },
      { code: "TEXT_CUT", message: expect.stringMatching(/^1 of 7 items has a text that was cut/) },
    ]);
  }
});

test("sentence vectors of all-MiniLM-L6-v2", DOWNLOAD, async () => {
  const vectors = await (await load("sentence-transformers/all-MiniLM-L6-v2")).embed(fixture.sentences);
  const expected = fixture.vectors.map((vector) => vector.map((value) => expect.closeTo(value, 5)));
  expect(vectors.map((vector) => [...vector.subarray(0, 32)])).toEqual(expected);
});

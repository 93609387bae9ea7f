import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadEmbedder } from "../../src/runtime/embedder.js";
import { modelFolder, useScratch } from "./support.js";

const scratch = useScratch();
const TEXT = "the cat sat";

async function load(folder, options) {
  const embedder = await loadEmbedder(folder, { threads: 1, ...options });
  onTestFinished(() => embedder.dispose());
  return embedder;
}

function pooledBy(config, ...moreModules) {
  const folder = scratch.copyOf("bert-base");
  const modules = ["Transformer", "Pooling", ...moreModules].map((kind) => ({
    type: `sentence_transformers.models.${kind}`,
  }));
  mkdirSync(join(folder, "1_Pooling"));
  writeFileSync(join(folder, "modules.json"), JSON.stringify(modules));
  writeFileSync(join(folder, "1_Pooling/config.json"), JSON.stringify(config));
  return folder;
}

test.each([
  ["the mean, by default", () => modelFolder("bert-base"), (column) => column.reduce((sum, value) => sum + value)],
  [
    "the first token",
    () => pooledBy({ pooling_mode_cls_token: true, pooling_mode_mean_tokens: false }),
    (column) => column[0],
  ],
  ["the maximum", () => pooledBy({ pooling_mode: "max" }, "Normalize"), (column) => Math.max(...column)],
])("a text's vector is %s", async (_, folder, pool) => {
  const embedder = await load(folder());
  const { ids } = await embedder.tokenize(TEXT);
  const [states] = await embedder.embedTokens([ids]);
  const column = (i) => Array.from(ids, (_id, token) => states[token * embedder.width + i]);
  const pooled = Array.from({ length: embedder.width }, (_value, i) => pool(column(i)));
  const [vector] = await embedder.embed([TEXT]);
  expect([...vector]).toEqual(pooled.map((value) => expect.closeTo(value / Math.hypot(...pooled), 5)));
});

test("a recipe with more steps is refused, not half followed", async () => {
  const embedder = await load(pooledBy({ pooling_mode_mean_tokens: true }, "Dense"));
  await expect(embedder.embed([TEXT])).rejects.toThrow(/mean and Dense/);
  await expect(embedder.embed(TEXT)).rejects.toThrow(/list of strings/);
});

test("RoBERTa's first word is spelled as after a space, and a long text is cut", async () => {
  const embedder = await load(modelFolder("roberta"));
  const ids = [...(await embedder.tokenize("the the")).ids].slice(1, -1);
  expect(ids.slice(0, ids.length / 2)).toEqual(ids.slice(ids.length / 2));
  expect((await embedder.tokenize("the ".repeat(600))).dropped).toBeGreaterThan(0);
  await expect(loadEmbedder(modelFolder("roberta"), { layer: 99 })).rejects.toThrow(/`layer` must be at most/);
});

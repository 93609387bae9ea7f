// tools/reference/make_search_fixtures.py asked transformers which tokens its filters leave.
import { writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadGenerator } from "../../src/index.js";
import { FP32, useScratch } from "../runtime/support.js";
import { fixtureRows } from "./support.js";

const { copyOf } = useScratch();

function withSettings(settings) {
  const folder = copyOf("llama");
  writeFileSync(join(folder, "generation_config.json"), JSON.stringify(settings));
  return folder;
}

test.each(fixtureRows("filters.jsonl"))(
  "$settings draw from transformers' tokens",
  async ({ source, settings, tokens }) => {
    await using model = await loadGenerator(
      withSettings({ ...settings, do_sample: true, eos_token_id: [2, 999_999] }),
      FP32,
    );
    const inputs = Array.from({ length: 300 }, (_, seed) => ({ source, seed }));
    const drawn = new Set();
    for await (const { tokenIds } of model.generateMany(inputs, { maxNewTokens: 1 })) drawn.add(tokenIds[0]);
    expect([...drawn].sort((a, b) => a - b)).toEqual(tokens);
  },
);

test("a setting that is not supported is refused before the weights are looked for", async () => {
  const folder = withSettings({ eta_cutoff: 0.5 });
  await rm(join(folder, "model.safetensors"));
  await expect(loadGenerator(folder)).rejects.toThrow(/eta_cutoff = 0.5 is not supported/);
});

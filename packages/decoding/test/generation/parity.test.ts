// Token for token against transformers, on tiny checkpoints: tools/reference/make_search_fixtures.py made the cases.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadGenerator } from "../../src/index.js";
import { FP32, useScratch } from "../graph/support.js";
import { fixtureRows } from "./support.js";

const scratch = useScratch();
const cases = fixtureRows("searches.jsonl");

test.each([...new Set(cases.map(({ model }) => model))])(
  "%s decodes as transformers does, under each config",
  async (name) => {
    const folder = scratch.copyOf(name);
    const path = join(folder, "generation_config.json");
    const usual = JSON.parse(readFileSync(path, "utf8"));
    for (const { source, settings, outputs } of cases.filter(({ model }) => model === name)) {
      writeFileSync(path, JSON.stringify({ ...usual, ...settings }));
      const model = await loadGenerator(folder, FP32);
      const result = await model.generate(source);
      await model.dispose();
      expect(
        [result, ...result.alternatives].map(({ tokenIds }) => tokenIds),
        JSON.stringify(settings),
      ).toEqual(outputs);
    }
  },
);

// Token for token against transformers, on tiny checkpoints: tools/reference/make_search_fixtures.py made the cases.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { loadGenerator } from "../../src/index.js";
import { FP32, useScratch } from "../runtime/support.js";
import { fixtureRows } from "./support.js";

const scratch = useScratch();
const cases = ["searches.jsonl", "family-searches.jsonl"].flatMap((file) => fixtureRows(file));

test.each([...new Set(cases.map(({ model }) => model))])(
  "%s decodes as transformers does, under each config",
  async (name) => {
    const folder = scratch.copyOf(name);
    const path = join(folder, "generation_config.json");
    const tokenizer = await (await resolveCheckpoint(folder)).loadTokenizer();
    const usual = JSON.parse(readFileSync(path, "utf8"));
    for (const { source, settings, outputs } of cases.filter(({ model }) => model === name)) {
      writeFileSync(path, JSON.stringify({ ...usual, ...settings }));
      const model = await loadGenerator(folder, FP32);
      const result = await model.generate(source);
      await model.dispose();
      // Where transformers gives one text twice, in other tokens, we give it once and go on to the next best.
      const texts = await Promise.all(outputs.map((ids) => tokenizer.decode(ids)));
      const distinct = outputs.filter((_, rank) => texts.indexOf(texts[rank]) === rank);
      const ours = [result, ...result.alternatives].map(({ tokenIds }) => tokenIds);
      expect(ours).toHaveLength(outputs.length);
      expect(ours.slice(0, distinct.length), JSON.stringify(settings)).toEqual(distinct);
    }
  },
);

// Published system outputs, scored by rouge-score, sacreBLEU, NLTK and RapidFuzz. The texts are not ours to commit.
import { existsSync, readFileSync } from "node:fs";
import { splitTokens } from "@steerbeam/core-native";
import { describe, expect, test } from "vitest";
import { bleu, chrf, editDistance, meteor, rouge } from "../src/index.js";
import { expectClose, readJson, triple } from "./helpers.js";

const GOLDEN = new URL("../../../../shared/golden/", import.meta.url);
const lines = (name) => readFileSync(new URL(name, GOLDEN), "utf8").trimEnd().split("\n");
const itemOf = ({ candidate, reference }) => ({ candidate, references: [reference] });

/** Our scores in the golden files' layout. `run(metric, options)` scores an item or a corpus. */
async function scoreAll(run) {
  const rougeWith = async (stem) => {
    const { rouge1, rouge2, rougeL, rougeLsum } = await run(rouge, { stem });
    return { rouge1: triple(rouge1), rouge2: triple(rouge2), rougeL: triple(rougeL), rougeLsum: triple(rougeLsum) };
  };
  const { score, matches, totals, brevityPenalty, candidateLength, referenceLength } = await run(bleu, {});
  return {
    rouge: await rougeWith(false),
    rouge_stem: await rougeWith(true),
    bleu: { score, counts: matches, totals, bp: brevityPenalty, sys_len: candidateLength, ref_len: referenceLength },
    chrf: (await run(chrf, {})).score,
    chrf_pp: (await run(chrf, { wordOrder: 2 })).score,
    meteor_nosyn: {
      whitespace: (await run(meteor, { tokenizer: "none" })).score,
      "13a": (await run(meteor, {})).score,
    },
    levenshtein: {
      char: (await run(editDistance, {})).distance,
      word: (await run(editDistance, { unit: "word" })).distance,
    },
  };
}

const inLayoutOf = (actual, golden) => Object.fromEntries(Object.keys(actual).map((key) => [key, golden[key]]));

describe.skipIf(!existsSync(GOLDEN))("the golden scores (skipped without ../shared)", () => {
  test("420 pairs", async () => {
    const pairs = lines("metrics.jsonl").map((line) => JSON.parse(line));
    const actual = {};
    const expected = {};
    for (const pair of pairs) {
      actual[pair.id] = await scoreAll((metric, options) => metric(itemOf(pair), options));
      expected[pair.id] = inLayoutOf(actual[pair.id], pair);
    }
    expect(Object.keys(expected)).toHaveLength(420);
    expectClose(actual, expected);
  });

  test("each corpus", async () => {
    const pairs = lines("metrics.jsonl").map((line) => JSON.parse(line));
    for (const [name, golden] of Object.entries(readJson(new URL("corpus.json", GOLDEN)).groups)) {
      const items = pairs
        .filter(({ set }) => name === "all" || (name === "real" ? set !== "edge" : set === name))
        .map(itemOf);
      expect(items).toHaveLength(golden.n);
      const actual = await scoreAll((metric, options) => metric.corpus(items, options));
      expectClose(actual, inLayoutOf(actual, golden), { label: name });
    }
  });

  test("5,000 stems", () => {
    const pairs = lines("porter.tsv").map((line) => line.split("\t"));
    const words = pairs.map(([word]) => word).join(" ");
    expect(pairs).toHaveLength(5000);
    expect(splitTokens(words, "whitespace", { stem: true })).toEqual(pairs.map(([, stem]) => stem));
  });
});

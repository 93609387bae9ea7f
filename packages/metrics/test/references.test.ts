// Every variant, with several references, against the scores that tools/reference/make_metrics.py recorded.
import { splitTokens } from "@steerbeam/core-native";
import { expect, test } from "vitest";
import { wordnet } from "../../wordnet/src/index.js";
import * as library from "../src/index.js";
import { expectClose, readJson } from "./helpers.js";

const metrics = { ...library };
const fixture = readJson(new URL("fixtures/scores.json", import.meta.url));

function itemsFor({ metric, texts: items = fixture.items }) {
  const read = metric === "structureSimilarity" ? (text) => text.split(" ") : (text) => text;
  return items.map((texts) => ({ candidate: read(texts[0]), references: texts.slice(1).map(read) }));
}

for (const expected of fixture.cases) {
  test(`${expected.metric} with ${JSON.stringify(expected.options)}${expected.texts ? ", on harder texts" : ""}`, async () => {
    const metric = metrics[expected.metric];
    const options = expected.options.synonyms ? { synonyms: wordnet } : expected.options;
    const items = itemsFor(expected);
    const alone = items.map((item) => metric(item, options));
    expectClose(alone, expected.items);

    const streamed = [];
    expectClose(await metric.corpus(items, { ...options, onItem: (result) => streamed.push(result) }), expected.corpus);
    expect(streamed).toEqual(alone);

    if (!metric.prepare) return;
    const prepared = items.map(({ candidate, references }, index) => {
      const score = metric.prepare(references, options);
      // Another candidate first, which must leave no trace.
      score(items.at(index - 1).candidate);
      return score(candidate);
    });
    expect(prepared).toEqual(alone);
  });
}

test("coco-caption's scores, grouped by source", async () => {
  const rows = fixture.coco.rows.map(([source, candidate, reference]) => ({
    source,
    candidate,
    references: [reference],
  }));
  const groups = metrics.groupBySource(rows);
  expectClose(
    groups.map((group) => metrics.coco(group)),
    fixture.coco.items,
  );
  expectClose(await metrics.coco.corpus(groups), fixture.coco.corpus);
});

test("each of Porter's rules, on roots of each shape", () => {
  expect(splitTokens(fixture.stems.words, "whitespace", { stem: true })).toEqual(fixture.stems.stems.split(" "));
});

test("WordNet's synonyms are NLTK's", () => {
  for (const [word, lemmas] of Object.entries(fixture.lemmas)) {
    expect(wordnet.synonymsOf(word).sort()).toEqual(lemmas.filter((lemma) => !/[A-Z_]/.test(lemma)));
  }
});

// The names are those of transformers' pipeline("ner", aggregation_strategy="first") on dslim/bert-base-NER.
import { expect, onTestFinished, test } from "vitest";
import { loadExtractor } from "../../src/heads/extractor/load.js";

const SOURCE =
  "In 1870, Nikola Tesla left Smiljan for Karlovac, long before Western Union paid him $2,000 in New York.";

test("the entities of a sentence, alone and at the end of a long text", { timeout: 900_000 }, async () => {
  const extractor = await loadExtractor("entities");
  onTestFinished(() => extractor.dispose());
  const expected = [
    "Nikola Tesla PER",
    "Smiljan LOC",
    "Karlovac LOC",
    "Western Union ORG",
    "New York LOC",
    "1870 DATE",
    "$2,000 NUMBER",
  ];
  for (const source of [SOURCE, "It rained 😀 all day. ".repeat(120) + SOURCE]) {
    const found = await extractor.extract(source, { minScore: 0 });
    expect(found.map(({ start, end, kind }) => `${source.slice(start, end)} ${kind}`)).toEqual(expected);
  }
});

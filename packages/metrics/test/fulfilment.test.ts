import { expect, test } from "vitest";
import { phraseFulfilment } from "../src/index.js";

const item = {
  source: "Nikola  Tesla moved to NEW YORK in 1884, to start work for Edison.",
  candidate: "When did Tesla reach New York from Paris?",
  phrases: ["Nikola Tesla", "New York", "new york", "Paris", "1884", "art", "Serbia"],
};

test("a phrase is available in the source, fulfilled in the candidate, or missed", () => {
  expect(phraseFulfilment(item)).toMatchObject({
    total: 6,
    availability: 3 / 6,
    fulfilment: 2 / 6,
    fulfilmentOfAvailable: 1 / 3,
    missed: [
      { phrase: "Nikola Tesla", available: true },
      { phrase: "1884", available: true },
      { phrase: "art", available: false },
      { phrase: "Serbia", available: false },
    ],
  });
});

test("the paper's matching finds a phrase inside a word, and the signature says so", () => {
  const { available, signature } = phraseFulfilment(item, { match: "substring" });
  expect(available).toBe(4);
  expect(signature).toContain("match:substring");
});

test("a corpus pools its phrases, and only its items list what they missed", async () => {
  const items = [
    item,
    { source: "a ship", candidate: "a boat", phrases: [["ship", "boat"]] },
    { ...item, phrases: [] },
  ];
  const missed = [];
  const result = await phraseFulfilment.corpus(items, { onItem: (each) => missed.push(each.missed.length) });
  expect(result).toMatchObject({ availability: 4 / 7, fulfilment: 3 / 7, fulfilmentOfAvailable: 2 / 4 });
  expect(result).not.toHaveProperty("missed");
  expect(missed).toEqual([4, 0, 0]);
});

test("an item needs its source, and no phrase may be blank", () => {
  expect(() => phraseFulfilment({ ...item, source: undefined })).toThrow(/The source must be a string/);
  expect(() => phraseFulfilment({ ...item, phrases: [" "] })).toThrow(/A phrase must be/);
});

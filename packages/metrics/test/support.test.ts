import { expect, test } from "vitest";
import { support } from "../src/index.js";

const source =
  "The town opened its new library on Saturday.\nIt cost 4,000 pounds. Ann Lee won a prize for the design.";
const checker = {
  name: "by rule",
  entails: async (pairs) => pairs.map(({ hypothesis }) => Number(!/Sunday/.test(hypothesis))),
};

test("the shares are those counted by hand", async () => {
  // Facts: Lee, 4000, Sunday and Leeds. Runs of four words: 14, of which the source has three.
  const candidate = "Ann Lee won a prize. It cost 4000 pounds. Its new library on Sunday left for Leeds.";
  expect(await support({ source, candidate }, { checker })).toMatchObject({
    supported: 2 / 3,
    novelFacts: 2 / 4,
    copied: 3 / 14,
    warnings: [],
  });
});

test("a list's numbers are neither facts nor claims", async () => {
  const candidate = "1. It cost 4,000 pounds.\n2. Ann Lee won a prize for the design.";
  expect(await support({ source, candidate }, { checker: "overlap" })).toMatchObject({ score: 1, novelFacts: 0 });
});

test("the checker reads a sentence's evidence in the source's order, and is not asked about a copy", async () => {
  const asked = [];
  const noting = { name: "noting", entails: async (pairs) => pairs.map((pair) => Number(asked.push(pair) > 0)) };
  await support({ source, candidate: "It cost 4,000 pounds. Ann Lee won a prize on Saturday." }, { checker: noting });
  const premise = "The town opened its new library on Saturday. Ann Lee won a prize for the design.";
  expect(asked).toEqual([{ premise, hypothesis: "Ann Lee won a prize on Saturday." }]);
});

test("a corpus pools its sentences, and names its checker", async () => {
  const items = ["It cost 4,000 pounds. Ann Lee won a prize for the design.", "Zebras graze.", ""].map((candidate) => ({
    source,
    candidate,
  }));
  const result = await support.corpus(items, { checker: "overlap" });
  expect(result).toMatchObject({ score: 2 / 3, supported: 2 / 3, warnings: [{ code: "EMPTY_CANDIDATE" }] });
  expect(result.signature).toContain("overlap");
});

test.each([
  ["It cost £5 million.", "it cost  £5 million .", 1],
  ["It cost £5 million.", "It cost $5 million.", 0],
  ["Smith stole it?", "Smith stole it.", 0],
  ["They denied that\nSmith stole it.", "Smith stole it.", 0],
  ["They denied that\r\nSmith stole it.", "They denied that Smith stole it.", 1],
  ["News\r\n\r\nSmith stole it.", "Smith stole it.", 1],
  ["Nobody thought that Smith stole it. Smith stole it.", "Smith stole it.", 1],
])("%j is copied whole by %j: %i", async (source, candidate, supported) => {
  const never = { name: "never", entails: async (pairs) => pairs.map(() => 0) };
  expect(await support({ source, candidate }, { checker: never })).toMatchObject({ supported });
});

test("an empty source supports nothing, and says so", async () => {
  expect(await support({ source: " ", candidate: "Ann won." }, { checker })).toMatchObject({
    score: 0,
    warnings: [{ code: "EMPTY_SOURCE" }],
  });
});

test("what cannot be scored is refused", async () => {
  await expect(support({ source, candidate: "Ann won." }, {})).rejects.toMatchObject({ code: "INVALID_OPTION" });
  await expect(support({ candidate: "Ann won." }, { checker })).rejects.toMatchObject({ code: "INVALID_ITEM" });
  await expect(support({ source, candidate: "Ann won. ".repeat(2001) }, { checker })).rejects.toMatchObject({
    code: "TEXT_TOO_LONG",
  });
  await expect(support.corpus([{ source, candidate: "" }], { checker })).rejects.toMatchObject({ code: "NO_ITEMS" });
});

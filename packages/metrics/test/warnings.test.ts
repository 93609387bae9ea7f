// Scores that would mislead come with a warning, or are refused.
import { describe, expect, test } from "vitest";
import * as library from "../src/index.js";

const metrics = { ...library };
const { bleu, coco, phraseCoverage, phraseFulfilment, rouge, structureSimilarity } = metrics;
const TEXT_METRICS = ["rouge", "bleu", "chrf", "ter", "meteor", "coco", "unigramF1", "editDistance"];
const pair = (candidate, reference = candidate) => ({ candidate, references: [reference] });
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const LONG = "the cat sat on the mat";

describe("a comparison", () => {
  const items = [LONG, "a dog ran up the hill", "it rained all day long", LONG].map((text) => pair(text));

  test.each(TEXT_METRICS)("by %s names the first item whose references differ", async (name) => {
    await expect(metrics[name].compare(items, items.toReversed())).rejects.toMatchObject({
      code: "REFERENCE_MISMATCH",
      message: expect.stringMatching(/^Item 1: .*references/),
    });
  });

  test.each([
    [structureSimilarity, pair(["a"], ["a", "b"]), { references: [["b", "a"]] }],
    [phraseCoverage, { candidate: "a", phrases: ["a"] }, { phrases: ["b"] }],
    [phraseFulfilment, { candidate: "a", source: "a", phrases: ["a"] }, { source: "b" }],
  ])("needs the same plans, phrases and sources: %#", async (metric, item, change) => {
    await expect(metric.compare([item, item], [item, { ...item, ...change }])).rejects.toThrow(/^Item 1/);
  });

  test("takes an item's references in any order", async () => {
    const [ours, theirs] = [
      ["a b", "c"],
      ["c", "a b"],
    ].map((references) => [{ candidate: "a b", references }]);
    expect((await rouge.compare(ours, theirs)).differences.rouge1.difference).toBe(0);
  });

  test("carries the warnings of both systems", async () => {
    const cyrillic = [pair("Кошка сидит на ковре"), pair("Собака бежит", "Собака спит")];
    const compared = await rouge.compare(cyrillic, cyrillic);
    expect(codesOf(compared)).toEqual(["LETTERS_DROPPED"]);
    expect(compared.warnings).toEqual((await rouge.corpus(cyrillic)).warnings);
    expect((await bleu.compare(items, items.with(0, pair("", LONG)))).warnings).toEqual([
      { code: "EMPTY_CANDIDATE", message: expect.stringMatching(/^0 of the system's 4 items and 1 of the baseline's/) },
    ]);
  });
});

describe("a score over nothing", () => {
  const none = { candidate: "a", source: "a", phrases: [] };

  test.each([phraseCoverage, phraseFulfilment])("is an error for a corpus: %#", async (metric) => {
    await expect(metric.corpus([none, none])).rejects.toMatchObject({ code: "NO_PHRASES" });
    await expect(metric.compare([none], [none])).rejects.toMatchObject({ code: "NO_PHRASES" });
  });

  test("is NaN for an item, or for one share, with a warning", async () => {
    const warnings = [{ code: "NO_PHRASES" }];
    expect(phraseCoverage(none)).toMatchObject({ score: Number.NaN, complete: Number.NaN, warnings });
    expect(await phraseFulfilment.corpus([{ ...none, phrases: ["b"] }])).toMatchObject({
      availability: 0,
      fulfilmentOfAvailable: Number.NaN,
      warnings,
    });
  });

  test("is no part of an interval", async () => {
    const items = [none, none, { candidate: "a", phrases: ["a", "b"] }];
    expect((await phraseCoverage.corpus(items, { bootstrap: true })).intervals.coverage).toEqual({
      low: 0.5,
      high: 0.5,
    });
  });
});

test.each(TEXT_METRICS)("%s counts empty candidates and references", async (name) => {
  const items = [pair(LONG), pair("", LONG), pair("\u00a0\n", LONG), { candidate: LONG, references: [LONG, ""] }];
  expect((await metrics[name].corpus(items)).warnings).toEqual([
    { code: "EMPTY_CANDIDATE", message: expect.stringMatching(/^2 of 4 items have/) },
    { code: "EMPTY_REFERENCE", message: expect.stringMatching(/^1 of 4 items has/) },
  ]);
  expect(codesOf(metrics[name].prepare([""])(""))).toEqual(["EMPTY_CANDIDATE", "EMPTY_REFERENCE"]);
  expect(metrics[name](pair(LONG)).warnings).toEqual([]);
});

test("edit distance finds a text blank exactly where `trim` does", async () => {
  const texts = Array.from({ length: 2 ** 16 }, (_, unit) => ` ${String.fromCharCode(unit)}`);
  const blank = [];
  const onItem = ({ warnings }, index) => warnings.length > 0 && blank.push(texts[index]);
  await metrics.editDistance.corpus(
    texts.map((text) => pair(text, "a")),
    { onItem },
  );
  expect(blank).toEqual(texts.filter((text) => text.trim() === ""));
});

test("two empty lists of labels are alike, with warnings", () => {
  expect(codesOf(structureSimilarity(pair([])))).toEqual(["EMPTY_CANDIDATE", "EMPTY_REFERENCE"]);
});

test("exact matches that are too short for an order score 0, and the warning says why", async () => {
  const items = [pair("Save changes"), pair("Open the file"), pair("Cancel")];
  const warned = (message) => [{ code: "TEXT_TOO_SHORT", message: expect.stringMatching(message) }];
  expect(await bleu.corpus(items)).toMatchObject({ score: 0, warnings: warned(/^3 of 3 .* under 4 tokens/) });
  expect(await coco.corpus(items)).toMatchObject({ warnings: warned(/BLEU-4/) });
  expect(await rouge.corpus(items)).toMatchObject({ rouge2: { f1: 2 / 3 }, warnings: warned(/^1 of 3 .* ROUGE-2/) });
  const unharmed = [
    bleu(items[0]),
    await bleu.corpus([...items, pair(LONG)]),
    await bleu.corpus(items, { maxOrder: 3 }),
    await bleu.corpus(items, { smoothing: "add-k" }),
  ];
  for (const result of unharmed) expect(result).toMatchObject({ score: expect.closeTo(100, 9), warnings: [] });
});

describe("a tokenizer that does not suit the script", () => {
  const TEXTS = {
    chinese: "今天的天气不错，我们用 iPhone 拍照。",
    japanese: "今日は天気がいいので、公園へ行きます。",
    thai: "วันนี้อากาศดีมาก เราจะไปสวนสาธารณะ",
    segmentedChinese: "今天 的 天气 不错 ， 我们 去 中华人民共和国 。",
    segmentedThai: "วันนี้ อากาศ ดี มาก",
    korean: "오늘 날씨가 정말 좋네요 그렇죠",
    english: "The sign at the station says 東京駅 in large letters.",
  };
  const ALL = ["chinese", "japanese", "thai"];

  test.each([
    ["bleu", {}, ALL],
    ["bleu", { tokenizer: "intl" }, ALL],
    ["bleu", { tokenizer: "zh" }, ["japanese", "thai"]],
    ["bleu", { tokenizer: "char" }, []],
    ["meteor", {}, ALL],
    ["coco", {}, ALL],
    ["chrf", {}, []],
    ["chrf", { wordOrder: 2 }, ALL],
    ["ter", { asianSupport: true }, ALL],
    ["ter", { asianSupport: true, normalized: true }, ["thai"]],
    ["unigramF1", {}, ALL],
    ["editDistance", {}, []],
    ["editDistance", { unit: "word" }, ALL],
    ["rouge", { tokenizer: "unicode" }, []],
  ])("%s with %j warns of %j, and of nothing else", async (name, options, scripts) => {
    for (const [script, text] of Object.entries(TEXTS)) {
      const codes = codesOf(await metrics[name].corpus([pair(text)], options));
      expect(codes, script).toEqual(scripts.includes(script) ? ["UNSUITED_TOKENIZER"] : []);
    }
  });
});

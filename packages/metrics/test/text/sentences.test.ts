import { expect, test } from "vitest";
import { sentenceEnd, splitSentences } from "../../src/text/sentences.js";

test.each([
  [["Lee et al. report 3.5 points (see Fig. 2), i.e. a gain."]],
  [["It rains (or so.", "We stay in.", "Nobody minds."]],
  [["They sell apples, pears etc.", "We agree."]],
  [["She left Holm & Co.", "Friends say that Tarn Inc. CEO Ann Lee hired her."]],
  [["Apples, pears etc. are sold here."]],
  [["Dr. J. K. Smith met the U.S. President at 5 p.m. on Friday."]],
  [["She moved to the U.S.", "The move went well."]],
  [['"Why?" he asked.', '"It works."', "Good!", "Is it?", "Yes."]],
  [["the man was held .", "he denies it .", "police said no.", "a trial follows ."]],
  [["1. Mix the flour.", "2. Bake it."]],
  [["It wasn't.", "Bob's was."]],
  [["Wait . . . it moved."]],
  [["it is held in the u.s. .", "the team hopes so ."]],
  [["東京に行く。", "「はい。」", "そうです。"]],
])("splits %j", (sentences) => {
  expect(splitSentences(sentences.join(" "))).toEqual(sentences);
});

test("needs no space after a full-width stop", () => {
  expect(splitSentences("雨だ。家にいる。")).toEqual(["雨だ。", "家にいる。"]);
});

test("a stop is not an end until the next word shows it", () => {
  expect(["It is 3.", "It is 3. ", "It is 3.5", "It is 3. We"].map((text) => sentenceEnd(text))).toEqual([
    undefined,
    undefined,
    undefined,
    8,
  ]);
});

test("blank text has no sentences", () => {
  expect(splitSentences(" \n")).toEqual([]);
});

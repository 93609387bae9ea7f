import { expect, test } from "vitest";
import { sentenceEnd, splitSentences } from "../../src/text/sentences.js";

const TEXTS = [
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
  [["a. Mix the flour.", "b. Bake\n**3. it**\nii. well."]],
  [["It wasn't.", "Bob's was."]],
  [["Wait . . . it moved."]],
  [["it is held in the u.s. .", "the team hopes so ."]],
  [["東京に行く。", "「はい。」", "そうです。"]],
  [["Das Fest beginnt am 4. Mai in Bonn.", "Alle sind eingeladen."]],
  [["Er kam als 3. ins Ziel.", "Es waren mehr als 3.", "Peter kam zuletzt."]],
  [["The score was 4.", "Then it rained."]],
  [["the score was 4.", "then it rained.", "We had 12.", "Many left.", "It cost 3.", "Marks fell."]],
  [["Bonn, 4. März 2020: Im 19. Jahrhundert feierte sie ihren 100. Geburtstag.", "Es regnete."]],
  [["Vom 4. bis 6. Juni oder 1. und 2. Juli ist der 2. Weltkrieg das Thema."]],
  [["Er nahm die 4.", "Dann kam 1990.", "Mai und Juni waren warm, Note 2.", "Und dann?"]],
  [["I am 25.", "My sister is 30."]],
  [["Festen er den 4. maj i Odense."]],
  [["The U.S. Internal Revenue Service wrote! élan, it said."]],
];

test.each(TEXTS)("splits %j", (sentences) => {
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

test.each(TEXTS)("an end is never taken back as the text grows, byte by byte: %j", (sentences) => {
  const bytes = Buffer.from(`${sentences.join(" ")} `);
  const ends = Array.from(bytes, (_, at) => sentenceEnd(bytes.toString("utf8", 0, at + 1)));
  const final = sentences.length > 1 ? sentences[0].length : undefined;
  expect(ends.at(-1)).toBe(final);
  expect(
    new Set(
      ends.slice(
        Math.max(
          0,
          ends.findIndex((end) => end !== undefined),
        ),
      ),
    ),
  ).toEqual(new Set([final]));
});

test("a word that may still become a month, or a name, shows nothing until it is whole", () => {
  const ends = (...texts) => texts.map((text) => sentenceEnd(text));
  expect(ends("It is 4. Ma", "It is 4. Man", "It is 4. Mai ", "It is 4. Main")).toEqual([undefined, 8, undefined, 8]);
  expect(ends("In the U.S. The", "In the U.S. The ", "In the U.S. Theatre ")).toEqual([undefined, 11, undefined]);
  expect(splitSentences("In the U.S. The")).toEqual(["In the U.S.", "The"]);
});

test("blank text has no sentences", () => {
  expect(splitSentences(" \n")).toEqual([]);
});

test("the marker of a list's item ends no sentence", () => {
  const text = "Three steps:\n\n1. Boil it.\n2. Tea\n  b. Pour it. It took\n120. Then drink.";
  expect(splitSentences(text)).toEqual([
    "Three steps:\n\n1. Boil it.",
    "2. Tea\n  b. Pour it.",
    "It took\n120.",
    "Then drink.",
  ]);
});

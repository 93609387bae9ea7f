import { expect, test } from "vitest";
import { findPhrases } from "../../src/text/phrases.js";

test.each([
  ["artful start", ["art"], [false]],
  ["the art, of it", ["art"], [true]],
  ["naïve", ["na", "ve"], [false, false]],
  ["New York Minster", ["New York", "York Minster"], [true, true]],
  ["very very good", ["very", "very", "very"], [true, true, false]],
  ["very very very", ["very very", "very very"], [true, false]],
  ["C++ in the U.S. rose 3.5%", ["C++", "U.S.", "3.5%"], [true, true, true]],
  ["C++11 in the U.S.A. rose 13.5%", ["C++", "U.S.", "3.5%"], [false, false, false]],
  ["Zoë", ["Zoe\u0308", "Zoe"], [true, false]],
  ["私は東京にいる", ["東京"], [true]],
  ["stop!", ["!"], [true]],
  ["one dog", [["cat", "dog"], ["dog", "cat"], ""], [true, false, false]],
])("in %j, %j are met: %j", (text, phrases, met) => {
  expect(findPhrases(text, phrases).map((match) => match.met)).toEqual(met);
});

test("offsets slice the text, past an emoji", () => {
  const text = "😀 a cat, a cat";
  expect(findPhrases(text, ["cat", "cat", "dog"])).toEqual([
    { phrase: "cat", met: true, start: 5, end: 8 },
    { phrase: "cat", met: true, start: 12, end: 15 },
    { phrase: "dog", met: false, start: null, end: null },
  ]);
});

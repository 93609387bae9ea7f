import { isWordCharacter, PhraseMatcher } from "@steerbeam/core-native";
import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalForms, findPhrases, patternsOf, phraseKey } from "../../src/text/phrases.js";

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
  ["Das Haus ist klein.", ["ist\u00a0klein", "Haus  ist", "istklein"], [true, true, false]],
  ["5\u202f000\u00a0km\n  away", ["5 000 km away"], [true]],
  ["The driver’s licence is new.", ["driver's licence", 'driver"s licence'], [true, false]],
  ["He said „ja“, or 'no'.", ['"ja"', "‘no’"], [true, true]],
  ["it's one", ["it's", "it’s"], [true, false]],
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

test("offsets are into the text as it was typed", () => {
  const text = "  A \n driver’s\u00a0 licence   is  new";
  const found = findPhrases(text, ["a", "driver's licence", "is new"], { ignoreCase: true, ordered: true });
  expect(found.map(({ start, end }) => text.slice(start, end))).toEqual(["A", "driver’s\u00a0 licence", "is  new"]);
});

test("a phrase can be written as typed, or else with plain spaces and quotes", () => {
  expect(canonicalForms(" l’an\u00a02 ")).toEqual(["l’an\u00a02", "l'an 2"]);
  expect(phraseKey("l’an\u00a0 2")).toBe(phraseKey("l'an 2"));
});

test("the decoder's matcher meets the same phrases at the same places, a byte at a time", () => {
  const word = fc.constantFrom("a", "a", "A", "b", "é", "e\u0301", "a'", "a’", "“", '"', "東", ".", "😀");
  const space = fc.constantFrom("", " ", " ", "  ", "\u00a0", "\n", " \u3000\t");
  const textOf = (maxLength) =>
    fc.array(fc.tuple(space, word), { minLength: 1, maxLength, size: "max" }).map((parts) => parts.flat().join(""));
  const phrase = fc.array(textOf(2), { minLength: 1, maxLength: 2 });
  const matching = fc.record({ ordered: fc.boolean(), ignoreCase: fc.boolean() });
  let met = 0;
  const property = fc.property(
    fc.array(phrase, { minLength: 1, maxLength: 4 }),
    textOf(25),
    matching,
    (phrases, text, how) => {
      const keys = phrases.map((each, at) => (how.ordered ? at : phraseKey(each, how.ignoreCase)));
      const distinct = [...new Set(keys)];
      const groups = distinct.map((key) => ({
        patterns: phrases[keys.indexOf(key)].flatMap(canonicalForms),
        need: keys.filter((other) => other === key).length,
        ordered: how.ordered,
      }));
      const matcher = new PhraseMatcher(groups, how);
      const ends = groups.map(() => []);
      let [state, read] = [PhraseMatcher.atBoundary, 0];
      for (const character of `${text} `) {
        const before = matcher.describe(state).underWay;
        for (const byte of Buffer.from(character)) state = matcher.advance(state, Uint8Array.of(byte));
        for (const [group, confirmed] of matcher.confirmed(state).entries()) {
          // A match that waited for a word boundary ended before this character.
          if (before.get(group)?.provisional && !isWordCharacter(character)) ends[group].push(read);
          if (confirmed > ends[group].length) ends[group].push(read + character.length);
        }
        read += character.length;
      }
      const found = findPhrases(text, phrases, how).map(({ end }) => end);
      // In order, the matcher waits at the first phrase that is missing.
      const expected = how.ordered && found.includes(null) ? found.fill(null, found.indexOf(null)) : found;
      expect(keys.map((key) => ends[distinct.indexOf(key)].shift() ?? null)).toEqual(expected);
      met += expected.filter((end) => end !== null).length;
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1500 });
  expect(met).toBeGreaterThan(500);
});

test.each([
  ["Konto", "des Benutzerkontos", true],
  ["Konto", "das Bankkonto", true],
  ["laden", "hochladen", true],
  ["laden", "es wird geladen", true],
  ["laden", "Geladen", true],
  ["sicher", "Sicherer geht es nicht", true],
  ["Konto", "𐐨𐐨𐐨𐐨konto", true],
  ["Konto", "𐐨𐐨𐐨konto", false],
  ["sicher", "das ist unsicher", false],
  ["sperren", "entsperren", false],
  ["aktivieren", "bitte deaktivieren", false],
  ["Änderungen", "die Veränderungen", false],
  ["possible", "it is impossible", false],
])("inflected, is %j in %j: %j", (phrase, text, met) => {
  expect(findPhrases(text, [phrase], { inflected: true })[0].met).toBe(met);
  const matcher = new PhraseMatcher([{ patterns: patternsOf(phrase, true), need: 1 }]);
  expect(matcher.confirmed(matcher.advance(PhraseMatcher.atBoundary, Buffer.from(text)))[0]).toBe(Number(met));
});

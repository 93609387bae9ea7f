import fc from "fast-check";
import { expect, test } from "vitest";
import { isWordCharacter, PhraseMatcher } from "../src/index.js";
import { wordRanges } from "../src/words.js";
import { describeTwin } from "./twins/phrase-matcher.mjs";

const character = fc.constantFrom("a", "a", "b", " ", " ", ".", "é", "東", "😀");
const string = (minLength, maxLength) => fc.string({ unit: character, minLength, maxLength, size: "max" });

test("agrees with its twin, however the bytes are cut into tokens", () => {
  // Ten groups pass the end of a 64-bit word.
  const groups = fc.array(
    fc.record({
      patterns: fc.array(string(1, 4), { minLength: 1, maxLength: 3 }),
      need: fc.integer({ min: 1, max: 3 }),
    }),
    { minLength: 1, maxLength: 10, size: "max" },
  );
  const property = fc.property(groups, string(0, 30), fc.integer({ min: 1, max: 5 }), (phrases, text, piece) => {
    const matcher = new PhraseMatcher(phrases);
    const bytes = Buffer.from(text);
    let state = PhraseMatcher.atBoundary;
    for (let at = 0; at < bytes.length; at += piece) state = matcher.advance(state, bytes.subarray(at, at + piece));
    expect(matcher.describe(state)).toEqual(describeTwin(phrases, text));
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
});

test("without case, it gives what its twin gives for lower-cased text", () => {
  const letters = fc.string({ unit: fc.constantFrom(..."aA рРрРéÉⱥⓐⒶ𐐀𐐨 "), minLength: 1, maxLength: 3 });
  const property = fc.property(
    fc.array(letters, { minLength: 1 }),
    fc.array(letters, { size: "medium" }),
    (patterns, pieces) => {
      const matcher = new PhraseMatcher([{ patterns, need: 9 }], { ignoreCase: true });
      const text = pieces.join("");
      const state = Buffer.from(text).reduce(
        (at, byte) => matcher.advance(at, Uint8Array.of(byte)),
        PhraseMatcher.atBoundary,
      );
      const lowered = patterns.map((pattern) => pattern.toLowerCase());
      expect(matcher.describe(state)).toEqual(describeTwin([{ patterns: lowered, need: 9 }], text.toLowerCase()));
    },
  );
  fc.assert(property, { seed: 3, numRuns: 500 });
});

test("a phrase does not start inside the word that the text continues", () => {
  const matcher = new PhraseMatcher([{ patterns: ["art"], need: 1 }]);
  const after = (state) => matcher.describe(matcher.advance(state, Buffer.from("art.")))[0].confirmed;
  expect([after(PhraseMatcher.atBoundary), after(PhraseMatcher.afterWord)]).toEqual([1, 0]);
});

test("half a character is no letter", () => {
  const matcher = new PhraseMatcher([{ patterns: ["a"], need: 2 }]);
  const [progress] = matcher.describe(
    matcher.advance(PhraseMatcher.atBoundary, Uint8Array.of(0x61, 0xc3, 0x20, 0x61, 0x80)),
  );
  expect(progress.confirmed).toBe(2);
});

test("the addon's ranges hold exactly the word characters", () => {
  const inRanges = new Uint8Array(0x110000);
  const ranges = wordRanges();
  for (let i = 0; i < ranges.length; i += 2) inRanges.fill(1, ranges[i], ranges[i + 1]);
  expect(inRanges.findIndex((flag, code) => Boolean(flag) !== isWordCharacter(String.fromCodePoint(code)))).toBe(-1);
});

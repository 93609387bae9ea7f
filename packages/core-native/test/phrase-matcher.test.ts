import fc from "fast-check";
import { expect, test } from "vitest";
import { foldTypography, isWordCharacter, PhraseMatcher } from "../src/index.js";
import { typographyFolds } from "../src/typography.js";
import { wordRanges } from "../src/words.js";
import { describeTwin } from "./twins/phrase-matcher.mjs";

const character = fc.constantFrom(..."aaab  \u00a0\n.'’é東😀");
const string = (minLength, maxLength) => fc.string({ unit: character, minLength, maxLength, size: "max" });
const pattern = string(1, 5).map((text) => text.trim() || "a");

/** Every group's, as the twin gives it. */
const progressOf = (matcher, groups, state) =>
  groups.map(({ patterns }, group) => ({
    confirmed: matcher.confirmed(state)[group],
    ...(matcher.describe(state).underWay.get(group) ?? { provisional: false, matched: patterns.map(() => 0) }),
  }));

test("agrees with its twin, however the bytes are cut into tokens", () => {
  const groups = fc.array(
    fc.record({
      patterns: fc.array(pattern, { minLength: 1, maxLength: 3 }),
      need: fc.integer({ min: 1, max: 3 }),
    }),
    { minLength: 1, maxLength: 10, size: "max" },
  );
  const parts = fc.array(fc.oneof(string(0, 4), fc.nat()), { maxLength: 8, size: "max" });
  const property = fc.property(groups, parts, fc.integer({ min: 1, max: 5 }), (phrases, chosen, piece) => {
    // A number stands for one of the patterns, typed in another way.
    const all = phrases.flatMap(({ patterns }) => patterns);
    const retyped = (number) =>
      all[number % all.length].replace(/\s+/g, " \u2009 ".slice(number % 3)).replace("’", "'");
    const text = chosen.map((part) => (typeof part === "number" ? retyped(part) : part)).join("");
    const matcher = new PhraseMatcher(phrases);
    const bytes = Buffer.from(text);
    let state = PhraseMatcher.atBoundary;
    for (let at = 0; at < bytes.length; at += piece) state = matcher.advance(state, bytes.subarray(at, at + piece));
    expect(progressOf(matcher, phrases, state)).toEqual(describeTwin(phrases, text));
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});

test("without case, it gives what its twin gives for lower-cased text", () => {
  const letters = fc.string({ unit: fc.constantFrom(..."aA рРрРéÉⱥⓐⒶ𐐀𐐨 "), minLength: 1, maxLength: 3 });
  const property = fc.property(
    fc.array(
      letters.map((text) => text.trim() || "a"),
      { minLength: 1 },
    ),
    fc.array(letters, { size: "medium" }),
    (patterns, pieces) => {
      const matcher = new PhraseMatcher([{ patterns, need: 9 }], { ignoreCase: true });
      const text = pieces.join("");
      const state = Buffer.from(text).reduce(
        (at, byte) => matcher.advance(at, Uint8Array.of(byte)),
        PhraseMatcher.atBoundary,
      );
      const lowered = patterns.map((pattern) => pattern.toLowerCase());
      const groups = [{ patterns: lowered, need: 9 }];
      expect(progressOf(matcher, groups, state)).toEqual(describeTwin(groups, text.toLowerCase()));
    },
  );
  fc.assert(property, { seed: 3, numRuns: 500 });
});

test("from any start of a pattern, each of its own next bytes is matched, so a search can finish it", () => {
  const property = fc.property(
    fc.array(pattern, { minLength: 1, maxLength: 3 }),
    string(0, 6),
    fc.nat(),
    (parts, before, cut) => {
      const typed = `${parts.join("\u00a0 ")}!`;
      const bytes = Buffer.from(typed);
      const matcher = new PhraseMatcher([{ patterns: [typed], need: 1 }]);
      const start = foldTypography([...typed].slice(0, cut % [...typed].length).join(""));
      let state = matcher.advance(PhraseMatcher.atBoundary, Buffer.from(`${before} ${start}`));
      let [at] = matcher.describe(state).underWay.get(0)?.matched ?? [0];
      expect(at).toBeGreaterThanOrEqual(Buffer.byteLength(start));
      while (at < bytes.length - 1) {
        state = matcher.advance(state, bytes, at, ++at);
        expect(matcher.describe(state).underWay.get(0).matched).toEqual([at]);
      }
      expect(matcher.confirmed(matcher.advance(state, Buffer.from("! ")))[0]).toBe(1);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 500 });
});

test("the addon's table folds exactly what foldTypography does", () => {
  const changed = Array.from({ length: 0x110000 }, (_, code) => code).flatMap((code) => {
    const folded = foldTypography(String.fromCodePoint(code)).codePointAt(0);
    return folded === code ? [] : [code, folded];
  });
  expect(typographyFolds()).toEqual(changed);
});

test("a phrase does not start inside the word that the text continues", () => {
  const matcher = new PhraseMatcher([{ patterns: ["art"], need: 1 }]);
  const after = (state) => matcher.confirmed(matcher.advance(state, Buffer.from("art.")))[0];
  expect([after(PhraseMatcher.atBoundary), after(PhraseMatcher.afterWord)]).toEqual([1, 0]);
});

test("half a character is no letter", () => {
  const matcher = new PhraseMatcher([{ patterns: ["a"], need: 2 }]);
  const [confirmed] = matcher.confirmed(
    matcher.advance(PhraseMatcher.atBoundary, Uint8Array.of(0x61, 0xc3, 0x20, 0x61, 0x80)),
  );
  expect(confirmed).toBe(2);
});

test("the addon's ranges hold exactly the word characters", () => {
  const inRanges = new Uint8Array(0x110000);
  const ranges = wordRanges();
  for (let i = 0; i < ranges.length; i += 2) inRanges.fill(1, ranges[i], ranges[i + 1]);
  expect(inRanges.findIndex((flag, code) => Boolean(flag) !== isWordCharacter(String.fromCodePoint(code)))).toBe(-1);
});

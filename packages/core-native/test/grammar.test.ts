// The matcher against a twin that lists every text of a small grammar.
import fc from "fast-check";
import { expect, test } from "vitest";
import { createTokenTrie, GRAMMAR, TokenMatcher } from "../src/index.js";

const { character, skip, call } = GRAMMAR.kinds;
const LETTERS = [..."abéè日😀"];
const latin = (text) => Buffer.from(text).toString("latin1");
const BYTES = [...new Set(latin(LETTERS.join("")))];
const STATES = 6;
/** It spells nothing. */
const EOS = 0;

/** States lead only to lower ones, so the texts are few. */
const edge = fc
  .record({
    from: fc.integer({ min: 1, max: STATES }),
    to: fc.nat(),
    rule: fc.nat(),
    kind: fc.constantFrom(character, character, character, skip, call),
    letters: fc.subarray(LETTERS, { minLength: 1, maxLength: 2 }),
  })
  .map((each) => ({ ...each, to: each.to % each.from, rule: each.rule % Math.min(each.from, 4) }));

function textsFrom(edges, state) {
  if (state === GRAMMAR.end) return [""];
  const texts = edges
    .filter(({ from }) => from === state)
    .flatMap(({ to, kind, letters, rule }) => {
      const heads = kind === character ? letters.map(latin) : kind === call ? textsFrom(edges, rule) : [""];
      return textsFrom(edges, to).flatMap((tail) => heads.map((head) => head + tail));
    });
  return [...new Set(texts)];
}

/** Every byte is a token, and so are stretches that begin and end anywhere in a character. Some come twice. */
const vocabulary = fc
  .array(fc.tuple(fc.array(fc.constantFrom(...LETTERS), { minLength: 1, maxLength: 3 }), fc.nat(2), fc.nat(2)), {
    maxLength: 60,
    size: "max",
  })
  .map((stretches) => stretches.map(([letters, from, cut]) => latin(letters.join("")).slice(from, -cut || undefined)))
  .map((pieces) => ["", ...BYTES, ...Array.from({ length: 64 }, (_, at) => String.fromCharCode(0x80 + at)), ...pieces]);

function matcherOf(edges, pieces) {
  const offsets = Int32Array.from([...pieces, ""], (_, at) => pieces.slice(0, at).join("").length);
  const trie = createTokenTrie(Buffer.from(pieces.join(""), "latin1"), offsets, pieces.length, Int32Array.of(EOS));
  const sets = edges.flatMap(({ letters }) => [
    letters.length,
    ...letters.flatMap((each) => Array(2).fill(each.codePointAt(0))),
  ]);
  const table = edges.flatMap(({ from, to, kind, rule }, at) =>
    kind === character ? [from, to, kind, at, 0, 1] : [from, to, kind, rule, GRAMMAR.noBudget, 0],
  );
  return new TokenMatcher(trie, Int32Array.from(sets), Int32Array.from(table));
}

const tokensIn = (mask, pieces) => [...pieces.keys()].filter((token) => (mask[token >> 5] >> (token & 31)) & 1);

test("masks, forced runs and ways to finish agree with the list of all texts", () => {
  let steps = 0;
  const agrees = (edges, pieces, picks) => {
    const [texts, matcher] = [textsFrom(edges, STATES), matcherOf(edges, pieces)];
    let [state, written] = [matcher.start(STATES), ""];
    expect(state === GRAMMAR.dead).toBe(texts.length === 0);
    for (const pick of texts.length > 0 ? picks : []) {
      steps++;
      const rests = texts.filter((text) => text.startsWith(written)).map((text) => text.slice(written.length));
      const allowed = [...pieces.keys()].filter((token) =>
        token === EOS
          ? rests.includes("")
          : pieces[token] !== "" && rests.some((rest) => rest.startsWith(pieces[token])),
      );
      expect(tokensIn(matcher.mask(state), pieces)).toEqual(allowed);
      expect(matcher.isClosed(state)).toBe(rests.join("") === "");

      const [bytes, settled] = matcher.run(state);
      let run = rests[0];
      while (!rests.every((rest) => rest.startsWith(run))) run = run.slice(0, -1);
      expect(Buffer.from(bytes).toString("latin1")).toBe(run);
      const reachesPast = (at) =>
        pieces.some((piece) => piece.length > run.length - at && rests.some((rest) => rest.startsWith(piece, at)));
      expect(settled).toBe([...Array(run.length).keys()].find(reachesPast) ?? run.length);

      const owed = matcher.owed(state);
      let [at, way] = [state, ""];
      for (let left = owed; left > 0; left--) {
        const token = matcher.finishingToken(at);
        [at, way] = [matcher.advance(at, token), way + pieces[token]];
      }
      expect(rests).toContain(way);
      const fits = (token) => token === EOS || matcher.owed(matcher.advance(state, token)) < owed + 1;
      expect(tokensIn(matcher.mask(state, owed + 1), pieces)).toEqual(allowed.filter(fits));

      const token = allowed[pick % allowed.length];
      if (token === EOS) break;
      [state, written] = [matcher.advance(state, token), written + pieces[token]];
    }
  };
  const grammar = fc.array(edge, { minLength: 8, maxLength: 14 });
  fc.assert(fc.property(grammar, vocabulary, fc.array(fc.nat(), { minLength: 8 }), agrees), { numRuns: 600 });
  expect(steps).toBeGreaterThan(600);
});

test("a rule that calls itself before it reads anything is refused, not followed for ever", () => {
  const edges = [
    { from: 2, to: 1, kind: call, rule: 2, letters: ["a"] },
    { from: 2, to: 0, kind: character, letters: ["a"] },
    { from: 1, to: 0, kind: skip, rule: 0, letters: ["a"] },
  ];
  expect(() => matcherOf(edges, ["", "a"]).start(2)).toThrow("too many states");
});

// A pattern's classes against this Node's RegExp, on every character.
import { expect, test } from "vitest";
import { Meter } from "../../src/constraints/grammar/limits.js";
import { matching } from "../../src/constraints/grammar/regex.js";

function languageOf(source, flags) {
  const meter = new Meter("pattern");
  return matching({ source, flags, whole: true }, meter, (problem) => {
    throw new Error(problem);
  });
}

test.each([
  /\p{L}/u,
  /\P{L}/u,
  /\p{Ll}/u,
  /\p{Cn}/u,
  /\p{Script=Latin}/u,
  /[^\p{Emoji}\s]/u,
  /[\p{N}a-f_]/u,
  /./u,
  /ɤ/iu,
  /[^ɤk]/iu,
  /[a-zͰ-Ͽ]/iu,
  /\W/iu,
  /\p{Lu}/iu,
  /\P{Lu}/iu,
  /[^\p{Lu}]/iu,
  /\P{Lu}/iv,
  /[\p{L}--[a-z\p{Script=Han}]]/v,
  /[^\p{L}&&\p{Script=Kannada}]/v,
])("%s matches the characters that RegExp does", (regex) => {
  const [{ moves }] = languageOf(regex.source, regex.flags);
  const differing = [];
  for (let code = 0; code <= 0x10ffff; code = code === 0xd7ff ? 0xe000 : code + 1) {
    if (moves.some(({ set }) => set.has(code)) !== regex.test(String.fromCodePoint(code))) differing.push(code);
  }
  expect(differing.slice(0, 5)).toEqual([]);
});

test.each([/\p{RGI_Emoji}/v, /[a\q{bc}]/v])("%s is refused as a class of strings", ({ source, flags }) => {
  expect(() => languageOf(source, flags)).toThrow("a class of strings");
});

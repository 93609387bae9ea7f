// Within a string most tokens are allowed with no walk of the vocabulary. JSON.parse says which should be.
import { expect, test } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { grammarFor } from "../../src/constraints/grammar/grammars.js";
import { Vocabulary } from "../../src/constraints/vocabulary.js";

const tokenizer = await (await resolveCheckpoint(`${import.meta.dirname}/../fixtures/models/gpt2`)).loadTokenizer();
const own = new Vocabulary(tokenizer.tokenBytes);
const EXTRA = [
  '"',
  'ab"',
  'abc",',
  "\\",
  "\\n",
  'a\\"b',
  "\\x",
  "a\n",
  "é",
  "日本語",
  "\u2028",
  "abcdefgh",
  "a".repeat(200),
];
const pieces = [
  ...Array.from({ length: tokenizer.tokenBytes.offsets.length - 1 }, (_, token) => own.byteString(token)),
  ...Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte)),
  ...EXTRA.map((text) => Buffer.from(text).toString("latin1")),
  ...["a\xe6", "\xe6\x97", "\xa9a", "\xed\xa0", "\xc0\x80", "\xf4\x90"],
];
const tokenBytes = {
  bytes: Buffer.from(pieces.join(""), "latin1"),
  offsets: Int32Array.from([...pieces, ""], (_, at) => pieces.slice(0, at).join("").length),
};
const model = {
  tokenizer: { tokenBytes },
  vocabulary: new Vocabulary(tokenBytes),
  shape: { vocabularySize: pieces.length },
  defaults: { eos_token_id: [] },
};

const ENDINGS = ["", "n", "\x80", "\xa0", "\x80\x80", "\xa0\x80", "\x90\x80\x80", "\x80\x80\x80"].flatMap((rest) =>
  ["", '"', 'a"', 'aa"', 'aaa"'].map((end) => rest + end),
);

function lengthOf(bytes) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from(bytes, "latin1"));
    return text.endsWith('"') && !/\\[u/]/.test(text) ? [...JSON.parse(text)].length : NaN;
  } catch {
    return NaN;
  }
}

test.each([
  [0, Infinity],
  [0, 1],
  [0, 3],
  [3, 7],
  [2, Infinity],
  [0, 201],
  [1, 5000],
])("a string of %d to %d characters", (minLength, most) => {
  const text = JSON.stringify({ type: "string", minLength, ...(most < Infinity && { maxLength: most }) });
  const grammar = grammarFor({ subject: "schema", text, source: "" }, model);
  const fits = (bytes) => ENDINGS.some((end) => lengthOf(bytes + end) >= minLength && lengthOf(bytes + end) <= most);
  let [state, written] = [grammar.matcher.start(grammar.entries.bare), ""];
  for (const byte of '"a\xc3\xa9\\nb') {
    if (!fits(written + byte)) break;
    [state, written] = [grammar.matcher.advance(state, pieces.indexOf(byte)), written + byte];
    const mask = grammar.mask(state);
    const allowed = pieces.filter((_, token) => (mask[token >> 5] >> (token & 31)) & 1);
    expect(allowed, written).toEqual(pieces.filter((piece) => piece !== "" && fits(written + piece)));
  }
  expect(written).toMatch(/^"a/);
});

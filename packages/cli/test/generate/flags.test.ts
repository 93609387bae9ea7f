import { Command } from "commander";
import { expect, test } from "vitest";
import { addGenerationFlags, decodingOf } from "../../src/generate/flags.js";

const parse = (line) =>
  decodingOf(addGenerationFlags(new Command()).parse(`--model m ${line}`.trim().split(" "), { from: "user" }).opts());

test("every decoding flag reaches the library under its own name, and none is set unasked", () => {
  expect(parse("")).toEqual({});
  const numbers =
    "--beams 1 --best 2 --min-new-tokens 3 --max-new-tokens 4 --length-penalty -5 --no-repeat-ngram 6 --repetition-penalty 7";
  expect(
    parse(
      `${numbers} --top-k 8 --top-p 9 --temperature 10 --seed 11 --max-source-tokens 12 --no-sample --chat --system s --truncate error`,
    ),
  ).toEqual({
    beams: 1,
    best: 2,
    minNewTokens: 3,
    maxNewTokens: 4,
    lengthPenalty: -5,
    noRepeatNgram: 6,
    repetitionPenalty: 7,
    topK: 8,
    topP: 9,
    temperature: 10,
    seed: 11,
    maxSourceTokens: 12,
    sample: false,
    chat: true,
    system: "s",
    truncate: "error",
  });
});

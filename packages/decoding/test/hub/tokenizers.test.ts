import { readFileSync } from "node:fs";
import { describe } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { checkTokenizer } from "../checkpoint/tokenizer-checks.js";

const lines = readFileSync(new URL("fixtures/tokenizers.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n");

// Only the tokenizers' files are fetched, not the weights.
describe.each(lines.map((line) => JSON.parse(line)))("$model", (expected) => {
  checkTokenizer(async () => (await resolveCheckpoint(expected.model)).loadTokenizer(), expected);
});

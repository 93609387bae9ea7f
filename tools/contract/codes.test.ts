// Programs branch on the codes of errors and warnings, so docs/errors.md is their report.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";

const root = join(import.meta.dirname, "../..");
/** Spelt like codes: the environment's variables, Node's own codes, PEFT's tasks and Parquet's types. */
const OTHERS = /^(HF|HUGGING_?FACE|TRANSFORMERS|XDG|ERR)_|_CLS$|_ARRAY$/;

const codesIn = (text, pattern) =>
  [...new Set(Array.from(text.matchAll(pattern), ([, code]) => code))].filter((code) => !OTHERS.test(code)).sort();

test("the manual lists every code that the source has, and no other", () => {
  const sources = readdirSync(join(root, "packages")).flatMap((name) => {
    const folder = join(root, "packages", name, "src");
    const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".ts"));
    return files.map((file) => readFileSync(join(folder, file), "utf8"));
  });
  const listed = codesIn(readFileSync(join(root, "docs/errors.md"), "utf8"), /`([A-Z_]+)`/g);
  expect(listed).toEqual(codesIn(sources.join(), /"([A-Z]+_[A-Z_]+|DISPOSED)"/g));
});

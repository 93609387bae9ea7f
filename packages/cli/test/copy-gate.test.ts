import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";

const CLI = fileURLToPath(new URL("../dist/index.js", import.meta.url));
const model = (name: string) => fileURLToPath(new URL(`../../decoding/test/fixtures/models/${name}`, import.meta.url));

const home = mkdtempSync(join(tmpdir(), "steerbeam-copy-"));
afterAll(() => rmSync(home, { recursive: true }));
const options = { cwd: home, env: { ...process.env, STEERBEAM_CACHE: join(home, "cache") }, encoding: "utf8" } as const;
const steerbeam = (...words) => spawnSync(process.execPath, [CLI, ...words, "--threads", "1"], options);
const train = (...words) =>
  steerbeam(
    "train",
    "copy-gate",
    "--model",
    model("t5"),
    "--template",
    "say {word}",
    "--reference-field",
    "said",
    ...words,
  );

const WORDS = "ferry harbour town deck island food crew market bread cheese rain hotel".split(" ");
writeFileSync(join(home, "rows.csv"), ["word,said", ...WORDS.map((word) => `${word},${word}`)].join("\n"));
writeFileSync(join(home, "bad.jsonl"), '{"word": "a", "said": "a"}\n{"word": "b", "said": ""}\n');

test("a gate is trained, kept, used, and refused by another model", () => {
  const trained = train("--input", "rows.csv", "--output", "t5.gate", "--json");
  const { training, validation, validationLoss } = JSON.parse(trained.stdout);
  expect([training.examples, validation.examples]).toEqual([11, 1]);
  expect(validationLoss.withGate).toBeLessThan(validationLoss.withoutGate);

  const before = readFileSync(join(home, "t5.gate"));
  expect(train("--input", "rows.csv", "--output", "t5.gate", "--seed", "1").stderr).toContain("--overwrite");
  expect(readFileSync(join(home, "t5.gate"))).toEqual(before);

  const generate = (name: string, ...words) =>
    steerbeam("generate", "--model", model(name), "--json", "say rain", ...words);
  const [plain, copied] = [[], ["--copy", "t5.gate"]].map((words) => JSON.parse(generate("t5", ...words).stdout));
  expect(copied.logProb).not.toBe(plain.logProb);
  const refusal = {
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/t5\.gate was trained on .*has other weights/),
  };
  expect(generate("flan-t5", "--copy", "t5.gate")).toMatchObject(refusal);
});

test("a bad row is named, and no gate is written", () => {
  const run = train("--input", "rows.csv", "--validation", "bad.jsonl", "--output", "bad.gate");
  expect(run).toMatchObject({ status: 1, stderr: expect.stringMatching(/bad\.jsonl, line 2: The field "said"/) });
  expect(existsSync(join(home, "bad.gate"))).toBe(false);
});

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { judged } from "./judge.ts";

const RUN = fileURLToPath(new URL("run.ts", import.meta.url));
const fuzz = (...args) =>
  spawnSync(process.execPath, ["--import", "tsx", RUN, ...args, "--seed", "1"], { encoding: "utf8" });

test.each([
  ["addon", "40"],
  ["checkpoints", "30"],
  ["grammars", "150"],
  ["inputs", "40"],
])("the %s fuzzer finds nothing in %s cases of each target", { timeout: 600_000 }, (fuzzer, cases) => {
  const { status, stderr } = fuzz(fuzzer, "--cases", cases);
  expect(status, stderr).toBe(0);
});

test("an export or a method of the addon that no case reaches fails the run", () => {
  const { status, stderr } = fuzz("addon", "--cases", "0");
  expect(status).toBe(1);
  expect(stderr).toMatch(/No case reached PhraseMatcher\.advance\..*No case reached select\./s);
});

test("a judge that backtracks without end is given up, and one that disagrees fails the case", () => {
  const verdicts = [];
  judged(() => {
    for (const text of ["aa", `${"a".repeat(80)}!`]) verdicts.push(/^(a+)+$/u.test(text));
  });
  expect(verdicts).toEqual([true]);
  expect(() => judged(() => expect(verdicts).toEqual([]))).toThrow(/expected/);
});

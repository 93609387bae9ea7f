import { expect, test } from "vitest";
import { measureLimits, nativeModel } from "../src/index.js";

test.each(["int8", "fp32"])("the probe gives rates that a CPU could have, in %s", (precision) => {
  // Outside these bounds, a loop was optimised away or its work is miscounted.
  for (const rate of Object.values(measureLimits(2, 100_001, precision))) {
    expect(rate).toBeGreaterThan(1e6);
    expect(rate).toBeLessThan(1e13);
  }
});

test("bad arguments are refused", () => {
  expect(() => measureLimits(0, 1, "int8")).toThrow(/^threads/);
  expect(() => measureLimits(1, 2 ** 31, "int8")).toThrow(/^bytes/);
  expect(() => measureLimits(1, 1, "fp16")).toThrow(/^precision/);
  expect(() => nativeModel.stepReport({})).toThrow(/^handle/);
});

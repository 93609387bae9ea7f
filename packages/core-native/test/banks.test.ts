import fc from "fast-check";
import { expect, test } from "vitest";
import { allocateBanks } from "../src/index.js";
import { allocateBanksTwin } from "./twins/banks.mjs";

test.each([
  { width: 7, counts: [5, 1, 2], slots: [4, 1, 2] },
  { width: 3, counts: [3, 2, 1, 0, 0], slots: [0, 2, 1, 0, 0] },
  { width: 6, counts: [0, 10, 2], slots: [0, 4, 2] },
])("$counts candidates get $slots slots", ({ width, counts, slots }) => {
  const banks = Int32Array.from(counts.flatMap((count, bank) => Array(count).fill(bank)));
  const chosen = allocateBanks(new Float64Array(banks.length), banks, counts.length, width);
  expect(counts.map((_, bank) => chosen.filter((index) => banks[index] === bank).length)).toEqual(slots);
});

test("agrees with its twin, and wastes no slot", () => {
  const candidates = fc.array(fc.tuple(fc.integer({ min: -9, max: 0 }), fc.nat(99)), { maxLength: 60, size: "max" });
  const property = fc.property(candidates, fc.integer({ min: 1, max: 12 }), fc.nat(30), (pairs, bankCount, width) => {
    const scores = Float64Array.from(pairs, ([score]) => score);
    const banks = Int32Array.from(pairs, ([, bank]) => bank % bankCount);
    const chosen = [...allocateBanks(scores, banks, bankCount, width)];
    expect(chosen).toEqual(allocateBanksTwin(scores, banks, bankCount, width));
    expect(chosen).toHaveLength(Math.min(width, pairs.length));
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});

import { readFileSync } from "node:fs";
import { expect } from "vitest";

export const readJson = (url) => JSON.parse(readFileSync(url, "utf8"));

export const triple = ({ precision, recall, f1 }) => [precision, recall, f1];

function differences(actual, expected, tolerance, path) {
  if (typeof expected === "number") {
    return Math.abs(actual - expected) <= tolerance ? [] : [`${path}: ${actual}, expected ${expected}`];
  }
  if (Array.isArray(expected) && actual?.length !== expected.length) return [`${path}: the lengths differ`];
  return Object.entries(expected).flatMap(([key, value]) =>
    differences(actual?.[key], value, tolerance, `${path}.${key}`),
  );
}

/** Every number in `expected`, however deep, is within `tolerance` of its counterpart. */
export function expectClose(actual, expected, { tolerance = 1e-9, label = "" } = {}) {
  expect(differences(actual, expected, tolerance, label)).toEqual([]);
}

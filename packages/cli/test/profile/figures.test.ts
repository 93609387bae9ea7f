import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { compare } from "../../src/profile/compare.js";
import { cudaUseOf } from "../../src/profile/cuda.js";
import { limitOf } from "../../src/profile/limit.js";
import { rankingOf } from "../../src/profile/ranking.js";
import { readProfile } from "../../src/profile/saved.js";
import { asText, sectionsOf } from "../../src/profile/sections.js";
import { margin, percentiles } from "../../src/profile/statistics.js";
import { summarise } from "../../src/profile/summary.js";

const stored = await readProfile(
  fileURLToPath(new URL("../../../../tools/contract/fixtures/version-1/profile.json", import.meta.url)),
);
const folder = mkdtempSync(join(tmpdir(), "steerbeam-figures-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

test("percentiles are by nearest rank", () => {
  expect(percentiles(Array.from({ length: 200 }, (_, index) => 200 - index))).toEqual({ p50: 100, p95: 190, p99: 198 });
  expect(percentiles([7])).toEqual({ p50: 7, p95: 7, p99: 7 });
});

// Half the width of scipy.stats.ttest_ind(a, b, equal_var=False).confidence_interval(), or of ttest_1samp's.
test.each([
  [[[10, 12, 17]], 8.9567],
  [
    [
      [100, 101, 99],
      [90, 95, 88],
    ],
    8.2077,
  ],
  [
    [
      [1, 2],
      [3, 9, 4, 6],
    ],
    4.059,
  ],
  [
    [
      [3, 1, 4, 1, 5, 9, 2, 6, 5, 3],
      [2, 7, 1, 8, 2, 8, 1, 8, 2, 8],
    ],
    2.755,
  ],
])("the margin of %j is within 3%% of SciPy's", (samples, expected) => {
  expect(Math.abs(margin(...samples) / expected - 1)).toBeLessThan(0.03);
});

const withSpeeds = (speeds) => ({
  ...stored,
  sweep: undefined,
  samples: speeds.map((tokens) => ({ ...stored.samples[0], tokens, wallMs: 1000 })),
});

test.each([
  [[100, 101, 99], [90, 91, 89], "regression"],
  [[100, 101, 99], [96, 97, 95], "slower"],
  [[100, 101, 99], [110, 111, 109], "faster"],
  [[100, 120, 80], [90, 110, 70], "within noise"],
  [[100], [90, 91], "regression"],
  [[100], [100], "within noise"],
])("from %j to %j tokens a second is judged: %s", (before, after, verdict) => {
  const { changes, regression } = compare(withSpeeds(before), withSpeeds(after), 0.05);
  expect([changes[0].verdict, regression]).toEqual([verdict, verdict === "regression"]);
  expect(changes[0].noise === undefined).toBe(before.length === 1);
});

test("a comparison names what else changed", () => {
  const other = { ...stored, machine: { ...stored.machine, cores: 64 }, settings: { ...stored.settings, topK: 3 } };
  expect(compare(stored, other, 0.05).differences).toEqual(["cores was 2 and is 64", "topK was unset and is 3"]);
});

// The margins are SciPy's: 2.267 between two samples of deviation 1, and over 40 beside one of deviation 20.
test.each([
  [
    "99 100 101, 109 110 111, 49 50 51",
    [],
    /The winner is batch=2: 10\.0% ± 2\.3% more tokens a second than batch=1\./,
  ],
  ["99 100 101, 101 102 103, 49 50 51", [1], /Noise hides the winner: batch=2 was fastest, .* of batch=1\./],
  ["99 100 101, 109 110 111, 70 90 110", [3], /Noise hides the winner: batch=2 was fastest, .* of batch=3\./],
  ["100, 200", [1], /batch=2 was fastest, but one repeat cannot tell/],
])("in a sweep with the speeds %s, the fastest's rivals are %j", (speeds, rivals, verdict) => {
  const sweep = speeds
    .split(", ")
    .map((own, index) => ({ ...withSpeeds(own.split(" ").map(Number)), point: { batch: index + 1 } }));
  const profile = { ...stored, sweep };
  expect(rankingOf(profile)).toMatchObject({ fastest: { batch: 2 }, rivals: rivals.map((batch) => ({ batch })) });
  expect(asText(sectionsOf(profile))).toMatch(verdict);
});

test("a lead that is no more than the machine's drift names no winner", () => {
  const sweep = [100, 120].map((speed, at) => ({ ...withSpeeds([speed - 1, speed, speed + 1]), point: { batch: at } }));
  expect(rankingOf({ ...stored, sweep, drift: 0.15 })).toMatchObject({ noise: 0.15, rivals: [] });
  expect(rankingOf({ ...stored, sweep, drift: 0.25 }).rivals).toEqual([{ batch: 0 }]);
});

test("guesses are summed over a repeat's inputs, and a shared step counts for each", () => {
  const input = (guessed, used, stepsSaved) => ({ kind: "input", speculation: { guessed, used, stepsSaved } });
  const steps = [2, 2, 1].map((inputs) => step({ inputs }));
  const run = { wallMs: 1, tokens: 8, events: [...steps, input(7, 3, 2), input(3, 1, 1)] };
  const { speculation } = summarise([run, run]);
  const sweep = [{ ...stored.sweep[0], speculation }, stored.sweep[1]];
  const text = asText(sectionsOf({ ...stored, speculation, sweep }));
  expect(text).toMatch(/guesses made +10\n +guesses used +4 \(40\.0%\)\n +steps saved +3 of the inputs' 8 \(37\.5%\)/);
  expect(text).toMatch(/steps saved.*\n +beams=1 .* 37\.5% .*\n +beams=2 .* 0\.0% /);
});

const step = (values) => ({ kind: "step", requests: 4, merged: 1, rows: 5, keyValueBytes: 1e6, ...values });

test("each step is held to the slower of its reading and its arithmetic", () => {
  const events = [
    step({ weightBytes: 9e6, operations: 2e8 }),
    step({ weightBytes: 1e6, operations: 4e8 }),
    { kind: "phase", phase: "model", start: 0, end: 20 },
    { kind: "phase", phase: "select", start: 20, end: 30 },
  ];
  // Reading takes 10 and 2 ms, and arithmetic 2 and 4.
  const limit = limitOf([{ events }], { bytesPerSecond: 1e9, operationsPerSecond: 1e11 });
  expect(limit).toMatchObject({ bound: "memory", reached: 14 / 20, step: { ms: 10, bytes: 6e6, operations: 3e8 } });
  expect(limitOf([{ events }], { bytesPerSecond: 1e10, operationsPerSecond: 1e11 }).bound).toBe("arithmetic");
});

test("device memory is this process's line from nvidia-smi, or unknown", async () => {
  const use = () => cudaUseOf([{ events: [step({ bytesToDevice: 1e6, bytesFromDevice: 100 })] }]);
  vi.stubEnv("PATH", folder);
  expect(await use()).toEqual({ bytesToDevice: 1e6, bytesFromDevice: 100, memoryBytes: undefined });
  const script = `#!/bin/sh\necho "${process.pid}0, 9000"\necho "${process.pid}, 512"\n`;
  writeFileSync(join(folder, "nvidia-smi"), script, { mode: 0o755 });
  expect((await use()).memoryBytes).toBe(512 * 2 ** 20);
});

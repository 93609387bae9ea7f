import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { defaultIsa, packQueries, unpackAnswers } from "@steerbeam/core-native";
import { afterAll, beforeAll, vi } from "vitest";

const FIXTURES = fileURLToPath(new URL("../fixtures", import.meta.url));

export const FP32 = { precision: "fp32", device: "cpu", threads: 1 } as const;
export const INT8 = { ...FP32, precision: "int8" } as const;
/** The bound on int8's error in a tiny checkpoint's logits, over their size. x86 without VNNI keeps a bit less of each input. */
export const INT8_ERROR = defaultIsa === "avx2" || defaultIsa === "avx512" ? 0.07 : 0.05;

/** The GPU kit puts these on a GPU. Otherwise the same graphs and bindings run on the CPU provider. */
export const FP16 = {
  ...FP32,
  precision: "fp16",
  device: process.env.STEERBEAM_TEST_CUDA === "1" ? "cuda" : "cpu",
} as const;
/** The graphs of fp16 with no rounding, so that a slip in them cannot hide in it. */
export const UNROUNDED = { ...FP16, precision: "fp32", backend: "cuda" } as const;

export const modelFolder = (name: string) => join(FIXTURES, "models", name);

/** What transformers computed from each tiny checkpoint, and from variants of its config. */
export const references = readdirSync(join(FIXTURES, "model-outputs")).flatMap((file) =>
  readFileSync(join(FIXTURES, "model-outputs", file), "utf8")
    .trim()
    .split("\n")
    .map((line) => ({ model: file.replace(".jsonl", ""), ...JSON.parse(line) })),
);

/** Gives the test file an empty cache of its own, and a way to make changed copies of the tiny checkpoints. */
export function useScratch() {
  let scratch: string;
  beforeAll(() => {
    scratch = mkdtempSync(join(tmpdir(), "steerbeam-graph-"));
    vi.stubEnv("STEERBEAM_CACHE", join(scratch, "cache"));
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    rmSync(scratch, { recursive: true });
  });
  const folder = () => mkdtempSync(join(scratch, "folder-"));
  return {
    folder,
    copyOf(model: string, changes = {}) {
      const copy = folder();
      cpSync(modelFolder(model), copy, { recursive: true });
      const path = join(copy, "config.json");
      writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), ...changes }));
      return copy;
    },
  };
}

/** `rows` are `[tree, token, slot, parent]`. Gives, for each output, the logits of `scored` and then the log-sum-exp. */
export async function logitsOf(engine, rows: number[][], outputs: number[], scored: number[]): Promise<number[]> {
  const packed = await engine.step({
    rows: Int32Array.from(rows.flat()),
    outputs: Int32Array.from(outputs),
    queries: packQueries(outputs.map((_, index) => [index, { count: 1, scored }] as const)),
  });
  return unpackAnswers(packed).flatMap(({ scored, logSumExp }) => [
    ...scored.map(({ logProb }) => logProb + logSumExp),
    logSumExp,
  ]);
}

/** Rows that put `tokens` in consecutive slots from `slot`, each the child of the one before. */
export function chain(tree: number, tokens: number[], slot = 0, parent = -1): number[][] {
  return tokens.map((token, index) => [tree, token, slot + index, index === 0 ? parent : slot + index - 1]);
}

export const lastFour = (length: number) => [length - 4, length - 3, length - 2, length - 1];

/** NaN if the lengths differ, which fails any comparison. */
export function largestGap(actual: ArrayLike<number>, expected: number[]): number {
  if (actual.length !== expected.length) return Number.NaN;
  return Math.max(...expected.map((value, index) => Math.abs(value - actual[index])));
}

/** A module, for another process or thread, that leaves a tiny generator in `engine`. `onProgress` is source text. */
export function loaderScript(model: string, onProgress = "undefined", options: object = FP32): string {
  const built = (path: string) => JSON.stringify(new URL(`../../dist/${path}`, import.meta.url));
  return `
    import { resolveCheckpoint } from ${built("checkpoint/index.js")};
    import { loadGeneratorEngine } from ${built("runtime/load.js")};
    const checkpoint = await resolveCheckpoint(${JSON.stringify(modelFolder(model))});
    const engine = await loadGeneratorEngine(checkpoint, { ...${JSON.stringify(options)}, onProgress: ${onProgress} });`;
}

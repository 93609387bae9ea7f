import type { Random } from "./random.ts";

/** Runs one case. It throws if its input is rejected, or if a result is wrong. */
export type Target = (random: Random) => unknown;

/** What a module in fuzzers/ exports. */
export interface Fuzzer {
  readonly targets: Readonly<Record<string, Target>>;
  /** Whether an error is a proper way to reject an input. Any other error is a fault. */
  isRejection(error: unknown): boolean;
  /** Under `--cases`, a slow target runs this many times fewer. */
  readonly slowness?: Readonly<Record<string, number>>;
  /** The functions that a full run should have called, and did not. */
  unreached?(): string[];
}

/** Only the chosen one is loaded, since loading builds models. */
export const FUZZERS: Readonly<Record<string, () => Promise<Fuzzer>>> = {
  addon: () => import("./fuzzers/addon.ts"),
  checkpoints: () => import("./fuzzers/checkpoints.ts"),
  grammars: () => import("./fuzzers/grammars.ts"),
  inputs: () => import("./fuzzers/inputs.ts"),
};

/** What run.ts asks of cases.ts. */
export interface Job {
  readonly fuzzer: string;
  /** By default, all its targets. */
  readonly target: string | undefined;
  readonly seed: number;
  readonly minutes: number;
  /** For each target, in place of `minutes`. */
  readonly cases: number | undefined;
  /** The number of the one case to run. */
  readonly replay: number | undefined;
  /** Holds the name of the case that is running. */
  readonly progressFile: string;
}

/**
 * Passes a mutated value where a valid one belongs. A JavaScript caller or a file can do that, and the product must
 * reject it. This is the one place where the fuzzers overrule the types on purpose.
 */
export const unchecked = <Expected>(value: unknown): Expected => value as Expected;

// What stands between the scheduler and its work, so that a profile can time it.
import type { Expand } from "../search/effects.js";
import type { Step } from "./engine.js";

/** An input in a step. */
export interface Member {
  readonly tree: { readonly id: number; readonly slotsInUse: number };
  readonly expansions: readonly Expand[];
}

/** Each method that takes `work` calls it at once, and gives its result. */
export interface Recorder {
  search<T>(work: () => T): T;
  /** The turn of the event loop in which requests gather. It counts only if a step is then scheduled. */
  gather(work: () => Promise<void>): Promise<void>;
  schedule<T>(work: () => T): T;
  /** Work that may go on elsewhere. */
  wait<T>(phase: "tokenize" | "select" | "guide" | "detokenize", work: () => Promise<T>): Promise<T>;
  /** The reading of sources or prompts. */
  encode(work: () => Promise<void>): Promise<void>;
  /** For an input that has been read. `since` is when that began. */
  open(tree: number, contextTokens: number, since: number): void;
  step<T>(step: Step, members: readonly Member[], work: () => Promise<T>): Promise<T>;
  /** For an input that has ended, just before its `close`. */
  speculation(counts: { guessed: number; used: number; stepsSaved: number }): void;
  close(tree: number): void;
}

/** For when nobody listens. It reads no clock. */
export const SILENT: Recorder = {
  search: (work) => work(),
  gather: (work) => work(),
  schedule: (work) => work(),
  wait: (_phase, work) => work(),
  encode: (work) => work(),
  open() {},
  step: (_step, _members, work) => work(),
  speculation() {},
  close() {},
};

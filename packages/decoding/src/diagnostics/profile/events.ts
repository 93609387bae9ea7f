// What a profiled model reports. Times are those of `performance.now()`, in milliseconds.

/** In the order in which an input meets them. */
export const PHASES = [
  "tokenize",
  "encode",
  "schedule",
  "model",
  "select",
  "rules",
  "banks",
  "search",
  "guide",
  "detokenize",
] as const;

export type Phase = (typeof PHASES)[number];

interface Interval {
  readonly start: number;
  readonly end: number;
}

/** A span of work. Those of different inputs may overlap; `phaseTimes` counts each instant once. */
export interface PhaseEvent extends Interval {
  readonly kind: "phase";
  readonly phase: Phase;
}

/** One pass of the decoder, from the call to its answer, so with any wait for the encoder. */
export interface StepEvent extends Interval {
  readonly kind: "step";
  readonly inputs: number;
  /** Hypotheses that the searches asked to continue. */
  readonly requests: number;
  /** Requests that shared the row of an equal one. */
  readonly merged: number;
  /** Tokens that went through the decoder, guessed ones included. */
  readonly rows: number;
  /** Generated tokens whose K/V these inputs hold. */
  readonly slots: number;
  /** What the step has to read, counted from the model's shapes. */
  readonly weightBytes: number;
  readonly keyValueBytes: number;
  /** Multiplications and additions, counted likewise. */
  readonly operations: number;
  /** Where the model stays on a device: the bytes that the step sent there, and those that came back. */
  readonly bytesToDevice?: number;
  readonly bytesFromDevice?: number;
  /** There too: the memory that all K/V take, and how much of it the step read. */
  readonly cacheBytes?: number;
  readonly cacheBytesRead?: number;
}

/** An input's stay in the batch. */
export interface InputEvent extends Interval {
  readonly kind: "input";
  /** Tokens that were encoded: the source, or a prompt less its last token. */
  readonly contextTokens: number;
  /** When its first step ended, if it took one. */
  readonly firstToken: number | undefined;
  readonly speculation?: {
    /** Rows that were scored on a guess, and those of them that the search later asked for. */
    readonly guessed: number;
    readonly used: number;
    /** Rounds of the search that needed no step of the model. */
    readonly stepsSaved: number;
  };
}

export type ProfileEvent = PhaseEvent | StepEvent | InputEvent;

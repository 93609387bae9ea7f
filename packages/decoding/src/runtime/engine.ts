// What a loaded model offers. Engines do their work off the caller's thread, and serve calls in the order made.

import type { StepReport } from "@steerbeam/core-native";
import type { CheckpointOptions } from "../checkpoint/types.js";
import type { GeneratorFacts, GeneratorShape, Precision } from "../models/model.js";

export type Device = "cpu" | "cuda";

export interface EngineOptions {
  readonly precision: Precision;
  readonly device: Device;
  readonly threads: number;
  readonly longContext?: boolean;
  /** For tests where there is no GPU: the CUDA backend's graphs even in fp32, and a limit on the bytes of its K/V. */
  readonly backend?: "cuda";
  readonly cacheLimit?: number;
  /** Has ONNX Runtime time each node. Disposal writes a trace for each graph, the decoder's at `<prefix>-step`. */
  readonly profilePrefix?: string;
}

export type EngineLoading = EngineOptions & Pick<CheckpointOptions, "signal" | "onProgress">;

/** The fields of one row of a step, and their count. */
export const ROW = { tree: 0, token: 1, slot: 2, parent: 3, width: 4 } as const;

/** One pass of the decoder over nodes of one or more trees. */
export interface Step {
  /**
   * `[rows, ROW.width]`, with each tree's rows together. A row feeds `token` and writes its K/V to `slot` of its tree,
   * over whatever was there. It attends to the tree's context, its ancestors and itself. `parent` is the slot of its
   * parent, written by an earlier step or an earlier row of this one, or -1 for the root. Slots count from 0 in each
   * tree, and the lowest free one is used first.
   */
  readonly rows: Int32Array;
  /** The rows whose logits are needed, ascending. A query's `row` is an index into this list. */
  readonly outputs: Int32Array;
  /** From `packQueries`. */
  readonly queries: Float64Array;
}

/** Reads a decoder's prompts in parts, in place of `open`. A prompt's K/V are the same to the bit however it is divided. */
export interface PromptReader {
  /** Starts a tree, or starts it again, with the K/V of its first `shared` tokens taken from the tree `donor`. */
  start(tree: number, prompt: Int32Array, donor: number, shared: number): Promise<void>;
  /** Reads the next tokens of each, in one pass. */
  read(parts: readonly { readonly tree: number; readonly tokens: Int32Array }[]): Promise<void>;
  /** Frees all of a tree but its prompt. */
  keep(tree: number): void;
}

export interface GeneratorEngine {
  readonly shape: GeneratorShape;
  readonly facts: GeneratorFacts;
  readonly onDevice: boolean;
  /** The size of one of its keys or values. */
  readonly valueBytes: number;
  /** Of the latest step. */
  report(): StepReport;
  /**
   * Starts a tree. `context` is the source, which goes through the encoder; or, for a decoder-only model, the prompt
   * less its last token (so possibly empty), which the root follows. With the weights of a `copyGate`,
   * the tree's queries are answered from the mixture of the model's distribution and its attention to the source.
   */
  open(tree: number, context: Int32Array, copyGate?: Float32Array): Promise<void>;
  /** Only with a decoder-only model on the native backend. */
  readonly prompts?: PromptReader | undefined;
  /** Resolves to what `unpackAnswers` reads. */
  step(step: Step): Promise<Float64Array>;
  /** The same, ahead of the calls made before it, between the layers of any source that is being read. Native backend only. */
  readonly stepAtOnce?: ((step: Step) => Promise<Float64Array>) | undefined;
  /**
   * What a copy gate learns from, as the decoder reads each of `tokens` but the last. A row is the gate's inputs, the
   * next token's log-probability, and the attention on that token in the source.
   */
  observe(source: Int32Array, tokens: Int32Array): Promise<Float32Array>;
  /** Frees a tree's K/V. */
  close(tree: number): void;
  dispose(): Promise<void>;
}

export interface EncoderInput {
  readonly ids: Int32Array;
  readonly typeIds: Int32Array;
}

export interface EncoderEngine {
  /** Values for a text, or for each of its tokens. */
  readonly width: number;
  readonly maxTokens: number;
  /** One output for each input, which does not depend on the others. */
  run(inputs: readonly EncoderInput[]): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}

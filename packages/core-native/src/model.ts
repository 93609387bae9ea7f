import { addon } from "./addon.js";
import type { Isa } from "./cpu.js";

export interface ModelOptions {
  /** The path of ONNX Runtime's shared library. */
  readonly library: string;
  /** The shape of a token's keys, and of its values. An encoder has no layers. */
  readonly layers: number;
  readonly keyHeads: number;
  readonly headSize: number;
  /** Whether keys and values are floats, and not 16 bits each. */
  readonly floats: boolean;
  /** Whether a tree's context is a prompt, which its positions follow, and not a source. */
  readonly prompt: boolean;
  /** What the last cross-attention multiplies its scores by, for copying. Default 1. */
  readonly sourceScale?: number;
  /** The positions that the decoder has. */
  readonly maxPositions: number;
  readonly threads: number;
  /** Where ONNX Runtime's profiler writes a trace for each graph, at disposal. Empty for no profile. */
  readonly profilePrefix: string;
}

/** For graphs of the addon's own operators. */
export interface NativeModelOptions extends ModelOptions {
  /** The path of the file to which the graphs' offsets refer. It is mapped, so it must not change in place. */
  readonly weights: string;
  /** An ONNX model that reads whole sequences: an encoder, or what makes a tree's context. */
  readonly sequenceGraph: Uint8Array;
  /** An ONNX model of one step of the decoder. Empty for an encoder. */
  readonly stepGraph: Uint8Array;
  readonly isa?: Isa | undefined;
}

/** For graphs of stock operators, whose tensors stay in a provider's memory. */
export interface DeviceModelOptions extends ModelOptions {
  readonly folder: string;
  /** The CUDA provider, or else the CPU's. */
  readonly cuda: boolean;
  /** Whether keys are floats even where values are not. */
  readonly floatKeys?: boolean;
  /** Memory counts as having run out when the K/V tables would take more bytes than this. */
  readonly cacheLimit?: number;
  /** Of a row of logits, or of an encoder's output. */
  readonly width: number;
}

export interface StepReport {
  /** The part of the step that went on choosing candidates from the logits. */
  readonly selectMs: number;
  /** The host's tensors that its runs read and wrote. 0 with the addon's own operators, which have no device. */
  readonly bytesToDevice: number;
  readonly bytesFromDevice: number;
  /** Its runs that were one launch of a CUDA graph. */
  readonly replays: number;
  /** What the K/V tables take on the device, and how much of that attention read. */
  readonly cacheBytes: number;
  readonly cacheBytesRead: number;
}

/** What every graph declares: a value for each row, but for `picked`, the rows whose outputs are wanted. */
export type GraphInputs = Record<"tokens" | "positions" | "types" | "shiftedTokens" | "picked", Int32Array>;

/** A model in the addon. It is freed by `disposeModel`, or when it is collected. */
export type ModelHandle = { readonly __brand: "ModelHandle" };

/**
 * Models in the addon. A call copies its arguments and runs on another thread. A model serves one call at a
 * time but in no set order, so await one before making the next; only a step may run between the layers of an
 * encoder that is opening other trees. Sequences lie one after another in `tokens`.
 * A bad argument gives a TypeError or a RangeError, and a lack of memory an error with the code `ENOMEM`.
 */
export const nativeModel = addon as {
  /** Rounds `[outputs, inputs]` weights for the `Linear` operator. `biases` may be empty. */
  packMatrix(weights: Float32Array, outputs: number, inputs: number, biases: Float32Array, bits: 8 | 4): Uint8Array;
  /** Lays out weights for `FloatLinear`. A matrix may be packed in parts, each but the last of 64 × n outputs. */
  packFloats(weights: Float32Array, outputs: number, inputs: number): Float32Array;
  createModel(): ModelHandle;
  loadModel(handle: ModelHandle, options: NativeModelOptions): Promise<void>;
  loadDeviceModel(handle: ModelHandle, options: DeviceModelOptions): Promise<void>;
  /** Rejects unless ONNX Runtime loads. A model that is loaded does this by itself. */
  loadLibrary(handle: ModelHandle, library: string): Promise<void>;
  /** Rejects unless the CUDA provider makes a session of `graph`. It leaves the handle as it was. */
  probeCuda(handle: ModelHandle, library: string, graph: Uint8Array): Promise<void>;
  /** Resolves to the sequence graph's output. */
  encode(handle: ModelHandle, lengths: Int32Array, inputs: GraphInputs): Promise<Float32Array>;
  /** A tree with a gate copies: its steps mix the source's tokens into their logits. */
  openTrees(
    handle: ModelHandle,
    trees: Int32Array,
    lengths: Int32Array,
    tokens: Int32Array,
    gates?: readonly (Float32Array | undefined)[],
  ): Promise<void>;
  /** Opens a tree whose prompt will be read in parts. It takes the first `shared` tokens' K/V from the tree `donor`. */
  startPrompt(handle: ModelHandle, tree: number, length: number, donor: number, shared: number): Promise<void>;
  /** Reads the next tokens of some trees' prompts. */
  readPrompts(handle: ModelHandle, trees: Int32Array, lengths: Int32Array, tokens: Int32Array): Promise<void>;
  /** Frees all of a tree but its prompt. */
  keepPrompt(handle: ModelHandle, tree: number): Promise<void>;
  /** What `Copier.observe` gives as the decoder reads each of `tokens` but the last. */
  observe(handle: ModelHandle, source: Int32Array, tokens: Int32Array): Promise<Float32Array>;
  /** `rows` is `[count, 4]`: tree, token, slot and parent. Resolves to packed answers. */
  step(handle: ModelHandle, rows: Int32Array, outputs: Int32Array, queries: Float64Array): Promise<Float64Array>;
  /** Of the latest step. */
  stepReport(handle: ModelHandle): StepReport;
  closeTree(handle: ModelHandle, tree: number): Promise<void>;
  disposeModel(handle: ModelHandle): Promise<void>;
};

// The layer-level operations that models are made of. An architecture joins them into a graph of plain values, and a
// lowering turns each kind into ONNX nodes. Every operation gives a matrix of floats, `[rows, width]`, a row a token.

import type { Tensor } from "../checkpoint/weights/tensor.js";

export type Operation =
  Embed | Linear | Norm | HeadNorm | Add | Attention | TreeAttention | CrossAttention | Pick | Mean;

/** The profiler sums the time of operations by group. ONNX node names start with it. */
export type Group = "embedding" | "norm" | "attention" | "feed-forward" | "output";

/** An integer that the runtime supplies for each row. `shiftedTokens` is `tokens` moved down by one. */
export type RowIndex = "tokens" | "positions" | "types" | "shiftedTokens";

/** The sum of a row from each table, `[entries, width]`, times its scale. */
export interface Embed {
  readonly kind: "embed";
  readonly width: number;
  readonly lookups: readonly { readonly table: Tensor; readonly index: RowIndex; readonly scale?: number }[];
}

export type Activation = "relu" | "gelu" | "gelu-tanh" | "gelu-sigmoid" | "silu" | "tanh";

/**
 * The least precision that a product needs in an int8 model.
 * - `int8`: 8-bit weights with a scale for each output, and 8-bit inputs with a scale for each row.
 * - `wide-input`: the same weights, but the inputs have outliers, so they need about 16 bits.
 * - `float`: no rounding at all.
 */
export type Needs = "int8" | "wide-input" | "float";

/** `activation(input × weightᵀ + bias) + residual`. */
export interface Linear {
  readonly kind: "linear";
  readonly width: number;
  readonly group: Group;
  readonly input: Operation;
  /** `[width, input.width]`, or twice as many rows if `gated`. */
  readonly weight: Tensor;
  readonly bias?: Tensor;
  readonly activation?: Activation;
  /** The activation takes the first half of the product, and is multiplied by the second half. */
  readonly gated?: boolean;
  readonly residual?: Operation;
  readonly needs: Needs;
  /** Its inputs or its outputs can pass 65,504, so it stays in fp32 in an fp16 model. */
  readonly large?: boolean;
}

/** Layer norm if `centred`, and else root-mean-square norm, which has no bias. */
export interface Norm {
  readonly kind: "norm";
  readonly width: number;
  readonly input: Operation;
  readonly centred: boolean;
  readonly epsilon: number;
  readonly gain: Tensor;
  readonly bias?: Tensor;
}

/** Root-mean-square norm of each of a row's first heads. The rest of the row stays as it is. */
export interface HeadNorm {
  readonly kind: "head-norm";
  readonly width: number;
  readonly input: Operation;
  readonly epsilon: number;
  /** `[heads, size]`. */
  readonly gains: Tensor;
}

export interface Add {
  readonly kind: "add";
  readonly width: number;
  readonly input: Operation;
  readonly residual: Operation;
}

export interface Heads {
  readonly count: number;
  /** Heads of keys and values. Each serves `count / keyCount` neighbouring query heads. */
  readonly keyCount: number;
  readonly size: number;
  /** Multiplies each product of a query and a key. */
  readonly scale: number;
  /** Scores can reach the thousands, where fp16 has no fractions, so an fp16 model computes them in fp32. */
  readonly largeScores?: boolean;
}

/**
 * Values `i` and `i + frequencies.length` of a query's or key's head rotate by `position × frequencies[i]`, times `gain`.
 * Any values after those stay as they are.
 */
export interface Rotary {
  readonly frequencies: Float32Array;
  readonly gain: number;
}

interface SelfAttention {
  readonly width: number;
  /** Each row is its queries, then its keys, then its values. */
  readonly input: Operation;
  readonly heads: Heads;
  /**
   * `[heads, 2 × reach + 1]`, added to the scores. The column is `reach` + the key's position − the query's, held
   * within the table. Layers that share a bias share this object.
   */
  readonly relativeBias?: Tensor;
  readonly rotary?: Rotary;
  /** A row attends only to tokens that are fewer places than this from it. Not with a `relativeBias`. */
  readonly window?: number;
}

/**
 * DeBERTa's disentangled attention. A query and a key have a relative position, with a key and a query of its own. The
 * score gains the query's product with that key, and the key's product with that query, both times the heads' scale.
 */
export interface RelativePositions {
  /** `[positions, width]`. */
  readonly keys: Tensor;
  readonly queries: Tensor;
  /** The position for each column of a `relativeBias`. They never rise. All layers share this object. */
  readonly buckets: Int32Array;
}

/** The rows are one whole text, and each attends to all of them or, if `causal`, to those up to itself. */
export interface Attention extends SelfAttention {
  readonly kind: "attention";
  readonly causal?: boolean;
  /** Not with `causal`, a `relativeBias`, a `window` or grouped heads. */
  readonly positions?: RelativePositions;
}

/** The rows are nodes of a token tree. Each attends to its ancestors and itself, and stores its keys and values. */
export interface TreeAttention extends SelfAttention {
  readonly kind: "tree-attention";
}

/** The rows of `input` are queries. Each row of `memory`, one for each source token, is its keys and then its values. */
export interface CrossAttention {
  readonly kind: "cross-attention";
  readonly width: number;
  readonly input: Operation;
  readonly memory: Operation;
  readonly heads: Heads;
}

/** Only the rows whose outputs the runtime asks for. */
export interface Pick {
  readonly kind: "pick";
  readonly width: number;
  readonly input: Operation;
}

/** One row for each text: the mean of its own. */
export interface Mean {
  readonly kind: "mean";
  readonly width: number;
  readonly input: Operation;
}

/** What an operation reads, less a cross-attention's memory. */
export function inputsOf(operation: Operation): Operation[] {
  if (operation.kind === "embed") return [];
  return "residual" in operation && operation.residual ? [operation.residual, operation.input] : [operation.input];
}

/**
 * Everything that `results` depend on, each after its inputs. A generator's memories are computed once, by its encoder,
 * so its step leaves them out.
 */
export function inOrder(results: readonly Operation[], { memories }: { memories: boolean }): Operation[] {
  const ordered = new Set<Operation>();
  const visit = (operation: Operation) => {
    if (ordered.has(operation)) return;
    if (memories && operation.kind === "cross-attention") visit(operation.memory);
    inputsOf(operation).forEach(visit);
    ordered.add(operation);
  };
  results.forEach(visit);
  return [...ordered];
}

export function groupOf(operation: Operation): Group {
  switch (operation.kind) {
    case "embed":
      return "embedding";
    case "linear":
      return operation.group;
    case "norm":
    case "head-norm":
    case "add":
      return "norm";
    case "pick":
    case "mean":
      return "output";
    default:
      return "attention";
  }
}

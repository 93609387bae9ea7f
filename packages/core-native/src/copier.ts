import { addon } from "./addon.js";
import type { Isa } from "./cpu.js";

/** What the decoder computed for one row: the last cross-attention's query, its last state, its input and its logits. */
export type DecoderRow = [query: Float32Array, state: Float32Array, input: Float32Array, logits: Float32Array];

/** The pointer-generator mixture over one source, which `cpp/kernels/search/copier.h` defines. */
export interface Copier {
  /** Replaces the row's logits with the mixture's log-probabilities. */
  mix(...row: [...DecoderRow, isa?: Isa]): void;
  /** The gate's inputs, the model's log-probability of `next`, and the attention on the source's tokens that are `next`. */
  observe(...row: [...DecoderRow, next: number]): Float32Array;
}

export const { Copier } = addon as {
  /** `states` and `memory` have a row for each token. With an empty `gate` it observes, and with any other it mixes. */
  Copier: new (
    tokens: Int32Array,
    states: Float32Array,
    memory: Float32Array,
    heads: number,
    scale: number,
    gate: Float32Array,
  ) => Copier;
};

import { addon } from "./addon.js";
import type { TokenMask } from "./select.js";

/**
 * Rules over characters, as states and edges. A rule is known by its first state, and ends in state 0.
 *
 * Each set is a count, then as many pairs of a first and a last code point. Each edge is `from, to, kind, what, budget,
 * weight`. A character reads one of the set `what`, and spends 0 or 1 of its rule's budget. A call runs the rule `what`
 * with a budget of its own. A way to finish is the lightest one, which must also be one that spends least.
 */
export interface GrammarTables {
  readonly sets: Int32Array;
  readonly edges: Int32Array;
}

export const GRAMMAR = {
  end: 0,
  kinds: { character: 0, skip: 1, call: 2 },
  noBudget: 2 ** 31 - 1,
  /** No text that must weigh this much is begun. */
  tooLong: 240_000,
  /** The state after a refused token. */
  dead: -1,
} as const;

declare const brand: unique symbol;
export type TokenTrie = { readonly [brand]: "TokenTrie" };

/** Follows a grammar token by token. A state is a small whole number. A method throws if the states outgrow their memory. */
export interface TokenMatcher {
  /** Of a rule's lightest text, up to `tooLong`. Infinity if it has none that the vocabulary can write. */
  weight(entry: number): number;
  start(entry: number): number;
  /** A token with no bytes changes nothing. */
  advance(state: number, token: number): number;
  /** A state with the same mask, which many share. */
  alike(state: number): number;
  /** Whether the text is whole, and nothing may follow. */
  isClosed(state: number): boolean;
  /** Tokens that are enough to finish: 0 where the text is whole, and Infinity if the vocabulary cannot. */
  owed(state: number): number;
  /** One that lowers `owed`. */
  finishingToken(state: number): number;
  /** The tokens that may follow. With `room`, only those after which fewer than that are owed. */
  mask(state: number, room?: number): TokenMask;
  /** The bytes that must follow, and how many of them begin no allowed token that reaches past the last. */
  run(state: number): [bytes: Uint8Array, settled: number];
  /** The states so far. */
  size(): number;
}

export const { createTokenTrie, TokenMatcher } = addon as {
  /** Token `t` is `bytes[offsets[t]..offsets[t + 1])`. `size` is that of a row of logits, and `ends` end a text. */
  createTokenTrie(bytes: Uint8Array, offsets: Int32Array, size: number, ends: Int32Array): TokenTrie;
  TokenMatcher: new (trie: TokenTrie, sets: Int32Array, edges: Int32Array) => TokenMatcher;
};

import { addon } from "./addon.js";
import type { Isa } from "./cpu.js";

export interface Sampling {
  readonly temperature: number;
  /** 0 for no limit. Tokens that tie with the last one stay. */
  readonly topK: number;
  readonly topP: number;
  /** A token stays if it is at least this many times as likely as the best. */
  readonly minP?: number;
  /** The probability that typical sampling keeps. */
  readonly typicalP?: number;
  /** Tokens that stay whatever those filters say. */
  readonly keep: number;
  /** A whole number below 2^53. A token's noise depends on this and on its id alone. */
  readonly seed: number;
}

/** Sparse changes to a row's scores. The penalty comes first, once for each distinct token. */
export interface Edits {
  /** A negative score is multiplied by `factor`, and any other is divided by it. */
  readonly penalty?: { readonly factor: number; readonly tokens: readonly number[] };
  readonly banned?: readonly number[];
  readonly biases?: readonly (readonly [token: number, bias: number])[];
}

/** A set of tokens: token `t` is bit `t % 32` of word `t >> 5`. It has a word for every 32 tokens of the vocabulary. */
export type TokenMask = Uint32Array;

export function maskOf(vocabularySize: number, allows: (token: number) => boolean): TokenMask {
  const mask = new Uint32Array(Math.ceil(vocabularySize / 32));
  for (let token = 0; token < vocabularySize; token++) if (allows(token)) mask[token >> 5]! |= 1 << (token & 31);
  return mask;
}

/** What a search wants to know about one row of logits. */
export interface Query extends Edits {
  /** How many tokens to rank or, with `sampling`, to draw without replacement. */
  readonly count: number;
  /** Whether edits act on log-probabilities, as in beam search, or on raw logits. */
  readonly normalise?: boolean;
  readonly sampling?: Sampling;
  /** Any token outside it counts as banned. */
  readonly mask?: TokenMask;
  /** Tokens to score whatever their rank. */
  readonly scored?: readonly number[];
}

export interface Candidate {
  readonly token: number;
  /** After edits and before temperature. `-Infinity` for a banned token. */
  readonly score: number;
  /** The model's own log-probability, with no edits. */
  readonly logProb: number;
  /** What ordered the candidates: the score or, for a draw, score / temperature + Gumbel noise. */
  readonly key: number;
}

export interface Answer {
  /** Of the unedited logits: a token's logit is its `logProb` plus this. */
  readonly logSumExp: number;
  /** The log-sum-exp of the scores: subtract it from a score to renormalise after the edits. */
  readonly logMass: number;
  /** Best key first, the lower token on a tie. Fewer than asked for if few tokens are possible. */
  readonly ranked: readonly Candidate[];
  /** One for each of the query's `scored`. */
  readonly scored: readonly Candidate[];
}

const NO_SAMPLING: Sampling = { temperature: 1, topK: 0, topP: 1, keep: 1, seed: 0 };

/** A model on the CPU can keep this many rows of logits, for the queries of later steps. */
export const SHELVES = 64;

/** In place of a query: it puts its row on a shelf, and gets an empty answer. */
export interface Shelving {
  readonly shelf: number;
}

/** The number by which a query names the row that lies on a shelf. */
export const rowOnShelf = (shelf: number): number => -1 - shelf;

/** Flattens queries, each with the row that it asks about, so that they cross to another thread as one buffer. */
export function packQueries(queries: Iterable<readonly [row: number, query: Query | Shelving]>): Float64Array {
  const packed: number[] = [];
  const masks = new Map<TokenMask, number>();
  const list = (values: readonly number[] | TokenMask = [], length = values.length) => {
    packed.push(length);
    for (const value of values) packed.push(value);
  };
  for (const [row, query] of queries) {
    packed.push(row, "shelf" in query ? query.shelf + 1 : 0);
    if ("shelf" in query) continue;
    const { count, normalise, penalty, sampling, banned, biases, mask, scored } = query;
    const { temperature, topK, topP, minP = 0, typicalP = 1, keep, seed } = sampling ?? NO_SAMPLING;
    packed.push(count, normalise ? 1 : 0, penalty?.factor ?? 1);
    packed.push(sampling ? 1 : 0, temperature, topK, topP, minP, typicalP, keep, seed);
    list(penalty?.tokens);
    list(banned);
    list(biases?.flat(), biases?.length);
    list(scored);
    // Masks are numbered from 1, and the words of each follow only the first query that uses it.
    const known = mask && masks.get(mask);
    packed.push(mask ? (known ?? masks.set(mask, masks.size + 1).size) : 0);
    if (mask && !known) list(mask);
  }
  return new Float64Array(packed);
}

export function unpackAnswers(packed: Float64Array): Answer[] {
  let at = 0;
  const next = () => packed[at++]!;
  const list = () => {
    const candidates: Candidate[] = [];
    for (let left = next(); left > 0; left--) {
      candidates.push({ token: next(), score: next(), logProb: next(), key: next() });
    }
    return candidates;
  };
  const answers: Answer[] = [];
  while (at < packed.length) answers.push({ logSumExp: next(), logMass: next(), ranked: list(), scored: list() });
  return answers;
}

/** Answers packed queries about `logits`, `[rows, vocabularySize]`, which it leaves unchanged. */
export const { select } = addon as {
  select(logits: Float32Array, vocabularySize: number, queries: Float64Array, isa?: Isa): Float64Array;
};

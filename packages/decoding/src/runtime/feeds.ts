// What is checked and derived before a graph runs.

import { SteerbeamError } from "@steerbeam/core-native";
import type { EncoderFacts } from "../models/model.js";
import type { EncoderInput } from "./engine.js";

/** ONNX Runtime would count a negative id from the end of the table, and report a large one by a node's name. */
export function checkIds(ids: Iterable<number>, count: number, what = "token"): void {
  for (const id of ids) {
    if (id >= 0 && id < count) continue;
    throw new SteerbeamError(
      "TOKEN_OUT_OF_RANGE",
      `The model has embeddings for ${what} ids 0 to ${count - 1}, but got ${id}. Its tokenizer may have more tokens ` +
        "than its weights: call resize_token_embeddings before saving it.",
    );
  }
}

export function checkLength(length: number, least: number, most: number): void {
  if (length >= least && length <= most) return;
  throw new SteerbeamError(
    length < least ? "EMPTY_SOURCE" : "SOURCE_TOO_LONG",
    `The model takes from ${least} to ${most} tokens, but got ${length}. Give it a text of that length.`,
  );
}

/** An encoder's integer inputs for one text: each `RowIndex`, and the row that stands for the text. */
export function encoderIndices(facts: EncoderFacts, { ids, typeIds }: EncoderInput) {
  checkLength(ids.length, 1, facts.maxTokens);
  checkIds(ids, facts.vocabularySize);
  // RoBERTa has one type, whatever its tokenizer says of a pair.
  const types = facts.typeCount > 1 ? typeIds : new Int32Array(ids.length);
  checkIds(types, Math.max(facts.typeCount, 1), "token type");
  const pooled = facts.pooledToken === undefined ? 0 : ids.lastIndexOf(facts.pooledToken);
  if (pooled < 0) {
    throw new SteerbeamError(
      "MISSING_END_TOKEN",
      `The model classifies a text at its end token (${facts.pooledToken}), but the tokenizer added none. ` +
        "Use the tokenizer files that the model was trained with.",
    );
  }
  return {
    tokens: ids,
    types,
    positions: ids.map((_, index) => index),
    shiftedTokens: ids.map((_, index) => ids[index - 1] ?? facts.startToken ?? 0),
    picked: Int32Array.of(pooled),
  };
}

// Loads a pipeline into the `tokenizers` library. It panics on some pipelines, when it loads them or at a later text,
// and its Node binding then aborts the process. Such pipelines are refused first.
import { isUtf8 } from "node:buffer";
import { requireFrom } from "@steerbeam/core-native";
import type * as Library from "tokenizers";
import { type AddedToken, flatten, MEMBER_LISTS, type Model, type Pipeline, type Step } from "./spec.js";

/** Loads what a `tokenizer.json` holds. */
export function openPipeline(pipeline: Pipeline, added_tokens: readonly AddedToken[]): Library.Tokenizer {
  checkPipeline(pipeline);
  return load({ ...pipeline, added_tokens });
}

function load(file: object): Library.Tokenizer {
  const { Tokenizer } = requireFrom(import.meta.url)("tokenizers") as typeof Library;
  return Tokenizer.fromString(JSON.stringify(file));
}

/** The library is asked, since its patterns are not JavaScript's. A decoder keeps no offsets, so it is safe to try. */
function matchesNothing(pattern: unknown): boolean {
  const model = { type: "BPE", vocab: {}, merges: [] };
  const decoder = load({ model, decoder: { type: "Replace", pattern, content: "!" } }).getDecoder()!;
  return ["a", " "].some((text) => decoder.decode([text]).startsWith(`!${text}`));
}

function checkPipeline({ normalizer, pre_tokenizer, decoder, model }: Pipeline): void {
  const [normalizing, splitting] = [flatten(normalizer), flatten(pre_tokenizer)];
  for (const step of [...normalizing, ...splitting, ...flatten(decoder)]) checkStep(step);
  // Text that is put in where there was none has no place in the original, which steps that rewrite it all rely on.
  const rewriting = [...normalizing, ...splitting.filter(({ type }) => type === "ByteLevel")];
  const earlier = rewriting.slice(0, rewriting.findLastIndex(({ type }) => type !== "Replace") + 1);
  if (earlier.some(({ pattern }) => pattern !== undefined && matchesNothing(pattern))) {
    throw new Error("a Replace step has a pattern that matches no text at all");
  }
  checkMerges(model);
}

/** By fields, since the library takes a step of unknown type for any whose fields it has. */
function checkStep(step: Step): void {
  const { type, prepend, length, stop, precompiled_charsmap: characterMap } = step;
  if (typeof type !== "string" || Array.isArray(step)) throw new Error("a step has no type");
  if (MEMBER_LISTS.some((list) => list in step)) throw new Error(`the step "${type}" holds others, but is no Sequence`);
  if (prepend === "" || length === 0 || (typeof stop === "number" && stop > 0)) {
    throw new Error(`the step ${JSON.stringify(step)} cannot be applied to every text`);
  }
  if ((type === "Precompiled" || characterMap !== undefined) && !isCharacterMap(characterMap)) {
    throw new Error("its character map is malformed");
  }
}

function checkMerges({ vocab, merges = [], continuing_subword_prefix }: Model): void {
  const prefix = String(continuing_subword_prefix ?? "");
  for (const merge of merges) {
    if (typeof merge === "string" && merge.startsWith("#version")) continue;
    const [left, right] = typeof merge === "string" ? merge.split(" ") : merge;
    if (!right?.startsWith(prefix) || !Object.hasOwn(vocab, left + right.slice(prefix.length))) {
      throw new Error(`the merge ${JSON.stringify(merge)} gives no piece of the vocabulary`);
    }
  }
}

/** A byte's step from a node stays within one block of this many units. */
const BLOCK = 256;

/**
 * SentencePiece's format, in base 64: a count of bytes, that many of a double-array trie, and the replacement texts.
 * A unit with its top bit set is a leaf. Any other points to its children and, if bit 8 is set, to its leaf.
 */
function isCharacterMap(text: unknown): boolean {
  const bytes = Buffer.from(String(text), "base64");
  if (bytes.toString("base64") !== text || bytes.length < 4) return false;
  const count = bytes.readUInt32LE() / 4;
  const replacements = bytes.subarray(4 + 4 * count);
  if (count === 0 || count % BLOCK !== 0 || 4 + 4 * count > bytes.length || !isUtf8(replacements)) return false;
  const unitAt = (index: number) => bytes.readInt32LE(4 + 4 * index);
  const startsCharacter = (at: number) => at < replacements.length && (replacements[at]! & 0xc0) !== 0x80;
  for (let index = 0; index < count; index++) {
    const unit = unitAt(index);
    if (unit < 0 && index > 0) continue;
    const children = index ^ ((unit >>> 10) << (unit & 0x200 ? 8 : 0));
    if (children >= count || (unit & 0x100 && !startsCharacter(unitAt(children) & 0x7fffffff))) return false;
  }
  return true;
}

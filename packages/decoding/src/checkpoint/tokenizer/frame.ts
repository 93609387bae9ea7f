import { SteerbeamError } from "@steerbeam/core-native";
import type { EncodeOptions, Encoding } from "../types.js";
import { checkedId, flatten, type Step } from "./spec.js";

/** A special token's id, or the place of the token of the text's language. */
type Marker = number | "language";
/** One of the two texts, or a marker; and the type id of its tokens. */
type Part = readonly [content: "A" | "B" | Marker, typeId: number];

/** The special tokens that a model expects around a text or a pair. */
export interface Frame {
  readonly single: readonly Part[];
  readonly pair: readonly Part[];
  /** The language's token, where the caller gives none. */
  readonly language?: number;
}

const typed = (typeId: number, ...contents: Part[0][]) => contents.map((content): Part => [content, typeId]);

export function bertFrame(cls: number, sep: number): Frame {
  const single = typed(0, cls, "A", sep);
  return { single, pair: [...single, ...typed(1, "B", sep)] };
}

export function robertaFrame(cls: number, sep: number): Frame {
  return { single: typed(0, cls, "A", sep), pair: typed(0, cls, "A", sep, sep, "B", sep) };
}

/** Each text between the same tokens. */
export function plainFrame(before: readonly number[], after: readonly number[], pairType = 1): Frame {
  const single = typed(0, ...before, "A", ...after);
  return { single, pair: [...single, ...typed(pairType, ...before, "B", ...after)] };
}

/** A pair's texts run on as one. */
export function joinedFrame(before: readonly Marker[], after: readonly Marker[]): Frame {
  return { single: typed(0, ...before, "A", ...after), pair: typed(0, ...before, "A", "B", ...after) };
}

type TemplateItem =
  | { readonly Sequence: { readonly id: "A" | "B"; readonly type_id: number } }
  | { readonly SpecialToken: { readonly id: string; readonly type_id: number } };

/** The frame of a `post_processor` in `tokenizer.json`. */
export function frameOf(processor: Step | null): Frame {
  const step = flatten(processor).find(({ type }) => type !== "ByteLevel");
  if (step === undefined) return plainFrame([], []);
  if (step.type !== "TemplateProcessing") {
    const [cls, sep] = [step.cls, step.sep] as [string, number][];
    return (step.type === "BertProcessing" ? bertFrame : robertaFrame)(checkedId(cls?.[1]), checkedId(sep?.[1]));
  }
  const tokens = step.special_tokens as Record<string, { ids: number[] }>;
  const partsOf = (item: TemplateItem) =>
    "Sequence" in item
      ? typed(item.Sequence.type_id, item.Sequence.id)
      : typed(item.SpecialToken.type_id, ...tokens[item.SpecialToken.id]!.ids.map(checkedId));
  const templateOf = (items: unknown) => {
    const texts = (items as TemplateItem[]).flatMap((item) =>
      "Sequence" in item ? JSON.stringify(item.Sequence.id) : [],
    );
    if (!/^("A"|"A","B"|"B","A")$/.test(texts.join())) throw new Error(`a template holds the texts [${texts}]`);
    return (items as TemplateItem[]).flatMap(partsOf);
  };
  return { single: templateOf(step.single), pair: templateOf(step.pair) };
}

export function applyFrame(
  frame: Frame,
  first: readonly number[],
  second: readonly number[] | undefined,
  { specialTokens = true, maxTokens = Number.POSITIVE_INFINITY, language = frame.language }: EncodeOptions,
): Encoding {
  const parts = (second ? frame.pair : frame.single)
    .map(([content, typeId]) => [content === "language" ? language! : content, typeId] as const)
    .filter(([content]) => specialTokens || typeof content === "string");
  const reserved = parts.filter(([content]) => typeof content === "number").length;
  if (!(maxTokens >= reserved)) {
    throw new SteerbeamError(
      "INVALID_OPTION",
      `A limit of ${maxTokens} tokens cannot hold the model's ${reserved} special tokens. Raise it.`,
    );
  }
  const [a, b] = share(first.length, second?.length ?? 0, maxTokens - reserved);
  const texts = { A: first.slice(0, a), B: second?.slice(0, b) ?? [] };
  const runs = parts.map(([content]) => (typeof content === "number" ? [content] : texts[content]));
  return {
    ids: Int32Array.from(runs.flat()),
    typeIds: Int32Array.from(runs.flatMap((run, i) => run.map(() => parts[i]![1]))),
    dropped: first.length + (second?.length ?? 0) - a - b,
  };
}

/** transformers' `longest_first`: the shorter text keeps up to half of the room, and the longer gets the rest. */
function share(a: number, b: number, room: number): [number, number] {
  if (a + b <= room) return [a, b];
  const shorter = Math.min(a, b, Math.floor(room / 2));
  return a > b ? [room - shorter, shorter] : [shorter, room - shorter];
}

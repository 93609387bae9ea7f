import { z } from "zod";

/** A normalizer, pre-tokenizer, post-processor or decoder, as `tokenizer.json` spells it. */
export interface Step {
  readonly type: string;
  readonly [setting: string]: unknown;
}

export interface AddedToken {
  readonly id: number;
  readonly content: string;
  readonly special: boolean;
  readonly normalized: boolean;
  readonly lstrip: boolean;
  readonly rstrip: boolean;
  readonly single_word: boolean;
}

/** Unigram lists pieces and their scores in order of id; BPE and WordPiece map pieces to ids. */
export type Vocabulary = [piece: string, score: number][] | Record<string, number>;

export interface Model {
  readonly vocab: Vocabulary;
  readonly merges?: readonly (string | readonly [string, string])[];
  readonly unk_token?: string | null;
  readonly unk_id?: number | null;
  readonly [setting: string]: unknown;
}

/** The parts of `tokenizer.json` that take text to pieces and back. */
export interface Pipeline {
  readonly normalizer: Step | null;
  readonly pre_tokenizer: Step | null;
  readonly model: Model;
  readonly decoder: Step | null;
}

const step = z.looseObject({ type: z.string() }).nullable().default(null);
/** Vocabularies are large, and the library checks their entries as it loads them. */
export const unchecked = <T>() => z.custom<T>((value) => typeof value === "object" && value !== null);

export const tokenSchema = z.object({
  content: z.string(),
  special: z.boolean().default(false),
  normalized: z.boolean().optional(),
  lstrip: z.boolean().default(false),
  rstrip: z.boolean().default(false),
  single_word: z.boolean().default(false),
});

export const tokenizerFileSchema = z.object({
  normalizer: step,
  pre_tokenizer: step,
  post_processor: step,
  decoder: step,
  model: z.looseObject({
    vocab: unchecked<Vocabulary>(),
    merges: z.custom<NonNullable<Model["merges"]>>(Array.isArray).optional(),
    unk_token: z.string().nullish(),
    unk_id: z.int().nullish(),
  }),
  added_tokens: z.array(tokenSchema.extend({ id: z.int().nonnegative() })).default([]),
});
export type TokenizerFile = z.infer<typeof tokenizerFileSchema>;

export const MEMBER_LISTS = ["normalizers", "pretokenizers", "processors", "decoders"];

/** The steps in order, with sequences opened. */
export function flatten(step: Step | null): Step[] {
  if (step?.type !== "Sequence") return step ? [step] : [];
  return MEMBER_LISTS.flatMap((list) => (step[list] ?? []) as Step[]).flatMap(flatten);
}

/** Several times the largest vocabulary in use. Tables by id are dense, so a wild id would take all memory. */
const MOST_IDS = 2 ** 22;

export function checkedId(id: unknown): number {
  if (typeof id === "number" && Number.isInteger(id) && id >= 0 && id < MOST_IDS) return id;
  throw new Error(`${JSON.stringify(id)} is no token's id`);
}

/** Indexed by id. */
export function piecesOf(vocab: Vocabulary): string[] {
  if (Array.isArray(vocab)) return vocab.map(([piece]) => piece);
  const pieces: string[] = [];
  for (const piece in vocab) pieces[checkedId(vocab[piece])] = piece;
  return pieces;
}

export const WORD_START = "▁";

export const ONE_SPACE: Step = { type: "Replace", pattern: { Regex: " {2,}" }, content: " " };

export function metaspace(prepend_scheme: "always" | "first" | "never", split = true): Step {
  return { type: "Metaspace", replacement: WORD_START, prepend_scheme, split };
}

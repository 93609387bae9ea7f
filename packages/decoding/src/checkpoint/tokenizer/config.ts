import { z } from "zod";
import { findJson, type ModelFiles, readText } from "../files.js";
import { type AddedToken, checkedId, type TokenizerFile, tokenSchema } from "./spec.js";

/** Clients fetch these after the tokenizer's configs. */
export const VOCABULARY_FILES = [
  "tokenizer.json",
  "vocab.txt",
  "vocab.json",
  "spiece.model",
  "sentencepiece.bpe.model",
];

const spelling = z.union([z.string(), z.object({ content: z.string() }).transform((token) => token.content)]);
const ROLES = ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"] as const;
type Role = (typeof ROLES)[number];
/** Special tokens by role. */
export type NamedTokens = Partial<Record<Role, string>>;

const extraTokens = z.union([z.array(spelling), z.record(z.string(), spelling).transform(Object.values)]).nullish();
const roleShape = Object.fromEntries(ROLES.map((role) => [role, spelling.nullish()]));
const specialTokensSchema = z.object({
  ...(roleShape as Record<Role, (typeof roleShape)[string]>),
  additional_special_tokens: extraTokens,
  extra_special_tokens: extraTokens,
});

const configSchema = specialTokensSchema.extend({
  tokenizer_class: z.string().nullish(),
  model_max_length: z.unknown().optional(),
  added_tokens_decoder: z.record(z.string().regex(/^\d+$/), tokenSchema).optional(),
  chat_template: z.union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))]).nullish(),
  add_prefix_space: z.boolean().nullish(),
  add_bos_token: z.boolean().nullish(),
  add_eos_token: z.boolean().nullish(),
  clean_up_tokenization_spaces: z.boolean().nullish(),
  legacy: z.boolean().nullish(),
  do_lower_case: z.boolean().nullish(),
  tokenize_chinese_chars: z.boolean().nullish(),
  strip_accents: z.boolean().nullish(),
  split_by_punct: z.boolean().nullish(),
  unk_id: z.int().nonnegative().nullish(),
  extra_ids: z.int().min(0).max(100_000).nullish(),
  separate_vocabs: z.boolean().nullish(),
  src_lang: z.string().nullish(),
  language_codes: z.unknown().optional(),
  legacy_behaviour: z.boolean().nullish(),
  mask_token_sent: spelling.nullish(),
  offset: z.int().min(0).max(100_000).nullish(),
});

export type TokenizerConfig = z.infer<typeof configSchema> & {
  /** `added_tokens.json`. */
  readonly addedIds?: Readonly<Record<string, number>>;
};

/** `tokenizer_config.json`, with the two files that held its tokens before it had `added_tokens_decoder`. */
export async function readTokenizerConfig(files: ModelFiles): Promise<TokenizerConfig> {
  const config = (await findJson(files, "tokenizer_config.json", configSchema, VOCABULARY_FILES)) ?? {};
  if (config.added_tokens_decoder !== undefined) return config;
  const [specialTokens, addedIds] = await Promise.all([
    findJson(files, "special_tokens_map.json", specialTokensSchema, VOCABULARY_FILES),
    findJson(files, "added_tokens.json", z.record(z.string(), z.int().nonnegative()), VOCABULARY_FILES),
  ]);
  return { ...config, ...specialTokens, addedIds };
}

export async function readChatTemplate(files: ModelFiles, config: TokenizerConfig): Promise<string | undefined> {
  const path = await files.find("chat_template.jinja", VOCABULARY_FILES);
  if (path !== undefined) return readText(path);
  const template = config.chat_template ?? undefined;
  return Array.isArray(template) ? template.find(({ name }) => name === "default")?.template : template;
}

/** transformers writes 1e30 for "no limit". */
export function maxLengthOf({ model_max_length: length }: TokenizerConfig): number | undefined {
  return typeof length === "number" && Number.isSafeInteger(length) && length > 0 && length < 1e9 ? length : undefined;
}

/** A role that the config sets to `null` is left empty. */
export function namedTokens(config: TokenizerConfig, defaults: NamedTokens): NamedTokens {
  const entries = ROLES.map((role) => [role, config[role] === undefined ? defaults[role] : config[role]]);
  return Object.fromEntries(entries.filter(([, content]) => content));
}

/**
 * Every token that is matched whole, before the model sees the text. Special ones with no id yet get the next.
 * `extras` are those that the tokenizer's class makes special.
 */
export function addedTokens(
  config: TokenizerConfig,
  file: Pick<TokenizerFile, "added_tokens">,
  named: NamedTokens,
  pieces: readonly string[],
  extras: readonly string[] = [],
): AddedToken[] {
  const roles = Object.values(named);
  const specials = new Set([
    ...roles,
    ...(config.extra_special_tokens ?? []),
    ...(config.additional_special_tokens ?? []),
    ...extras,
  ]);
  const plain = (content: string, id: number) => ({
    ...tokenSchema.parse({ content, special: specials.has(content) }),
    id,
  });
  const listed = config.added_tokens_decoder
    ? Object.entries(config.added_tokens_decoder).map(([id, token]) => ({ ...token, id: Number(id) }))
    : Object.entries(config.addedIds ?? {}).map(([content, id]) => plain(content, id));
  const inOrderOfTrust = config.added_tokens_decoder ? [file.added_tokens, listed] : [listed, file.added_tokens];
  const tokens = new Map(inOrderOfTrust.flat().map((token) => [token.content, token]));

  let nextId = [...tokens.values()].reduce((next, { id }) => Math.max(next, id + 1), pieces.length);
  pieces.forEach((piece, id) => {
    if (specials.has(piece) && !tokens.has(piece)) tokens.set(piece, plain(piece, id));
  });
  for (const content of specials) if (!tokens.has(content)) tokens.set(content, plain(content, nextId++));
  return [...tokens.values()]
    .filter(({ content }) => content !== "")
    .map((token) => ({
      ...token,
      id: checkedId(token.id),
      special: token.special || roles.includes(token.content),
      normalized: token.normalized ?? !token.special,
    }))
    .sort((a, b) => a.id - b.id);
}

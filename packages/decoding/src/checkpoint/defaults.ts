// A checkpoint's own decoding settings, under transformers' names and with its defaults.
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { quote } from "../validate.js";
import type { Checkpoint } from "./types.js";

/** Settings that change the output and that no search here implements, each with the value that turns it off. */
const UNSUPPORTED: Readonly<Record<string, unknown>> = {
  top_h: undefined,
  epsilon_cutoff: 0,
  eta_cutoff: 0,
  num_beam_groups: 1,
  diversity_penalty: 0,
  encoder_no_repeat_ngram_size: 0,
  encoder_repetition_penalty: 1,
  penalty_alpha: 0,
  guidance_scale: 1,
  token_healing: false,
  sequence_bias: undefined,
  exponential_decay_length_penalty: undefined,
  force_words_ids: undefined,
  forced_decoder_ids: undefined,
  stop_strings: undefined,
  dola_layers: undefined,
  max_time: undefined,
  watermarking_config: undefined,
};

function schemaFor(vocabularySize: number) {
  const token = z
    .int()
    .min(0)
    .max(vocabularySize - 1);
  const tokens = z.union([token.transform((id) => [id]), z.array(token)]);
  const count = z.int().min(0);
  // The model can never write an end token that is outside its vocabulary, and transformers lets that pass.
  const ends = z
    .union([z.int().transform((id) => [id]), z.array(z.int())])
    .transform((ids) => ids.filter((id) => id >= 0 && id < vocabularySize));
  return z.object({
    bos_token_id: z.int().optional(),
    decoder_start_token_id: token.optional(),
    eos_token_id: ends.default([]),
    forced_bos_token_id: token.optional(),
    forced_eos_token_id: tokens.default([]),
    min_length: count.default(0),
    max_length: count.optional(),
    min_new_tokens: count.optional(),
    max_new_tokens: count.min(1).optional(),
    num_beams: count.min(1).default(1),
    num_return_sequences: count.min(1).default(1),
    length_penalty: z.number().default(1),
    early_stopping: z.union([z.boolean(), z.literal("never")]).default(false),
    no_repeat_ngram_size: count.default(0),
    repetition_penalty: z.number().positive().default(1),
    bad_words_ids: z.array(z.array(token).min(1)).default([]),
    suppress_tokens: z.array(token).default([]),
    begin_suppress_tokens: z.array(token).default([]),
    renormalize_logits: z.boolean().default(false),
    do_sample: z.boolean().default(false),
    top_k: count.default(50),
    top_p: z.number().min(0).max(1).default(1),
    min_p: z.number().min(0).max(1).default(0),
    typical_p: z.number().positive().max(1).default(1),
    temperature: z.number().min(0).default(1),
  });
}

export type Defaults = Readonly<z.infer<ReturnType<typeof schemaFor>>>;

const SPECIAL_TOKENS = ["bos_token_id", "decoder_start_token_id", "eos_token_id"];

/** Refuses what can be refused before the weights are fetched. */
export function checkDefaults(checkpoint: Pick<Checkpoint, "name" | "config" | "generationConfig">): void {
  readDefaults(checkpoint, { kind: "decoder-only", vocabularySize: 2 ** 31 });
}

export function readDefaults(
  { name, config, generationConfig }: Pick<Checkpoint, "name" | "config" | "generationConfig">,
  { kind, vocabularySize }: { readonly kind: "encoder-decoder" | "decoder-only"; readonly vocabularySize: number },
): Defaults {
  const refuse = (problem: string): never => {
    const file = generationConfig ? "generation_config.json" : "config.json";
    throw new SteerbeamError("UNSUPPORTED_CONFIG", `${name}: ${problem} Change it in the ${file} of a local copy.`);
  };
  // Older checkpoints keep these settings in config.json.
  const entries = [
    ...SPECIAL_TOKENS.map((key) => [key, config[key]] as const),
    ...Object.entries(generationConfig ?? config),
  ];
  const given = Object.fromEntries(entries.filter(([, value]) => value !== null && value !== undefined));
  for (const [key, off] of Object.entries(UNSUPPORTED)) {
    if (key in given && given[key] !== off) refuse(`the setting ${key} = ${quote(given[key])} is not supported.`);
  }
  const parsed = schemaFor(vocabularySize).safeParse(given);
  if (!parsed.success) {
    const { path, message } = parsed.error.issues[0]!;
    return refuse(`the setting ${String(path[0])} = ${quote(given[String(path[0])])} is not valid (${message}).`);
  }
  const start = parsed.data.decoder_start_token_id ?? parsed.data.bos_token_id;
  if (kind === "encoder-decoder" && start === undefined) refuse("no decoder_start_token_id is set.");
  return { ...parsed.data, decoder_start_token_id: start };
}

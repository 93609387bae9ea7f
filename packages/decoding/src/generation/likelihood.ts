// How likely the model finds texts that are given.
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { MOST } from "../options.js";
import type { Search } from "../search/effects.js";
import { logProbsAlong, ROWS_A_STEP } from "../search/likelihood.js";
import type { Tree } from "../search/tree.js";
import { abortSignal, flag, quote, schemasOf, settings, validate } from "../validate.js";
import { CHAT_VARIABLES } from "./chat-variables.js";
import { dropsFirstSpace } from "./openers.js";
import type { GenerateOptions } from "./options.js";
import type { ModelFacts } from "./request.js";
import { encodeSource } from "./source.js";

export interface LikelihoodOptions
  extends Pick<GenerateOptions, "chat" | "system" | "chatVariables" | "maxSourceTokens" | "truncate" | "signal"> {
  /** Whether the end-of-text token after a text counts. Default: true, unless the text continues a plain prompt. */
  readonly ended?: boolean;
}

export interface Likelihood {
  /** The sum of the tokens' log-probabilities. A marker that the checkpoint forces is left out. */
  readonly logProb: number;
  /** How many were summed. */
  readonly tokens: number;
  /** Whether the source was cut to fit. */
  readonly truncated: boolean;
}

const OF_THE_SOURCE = ["chat", "system", "maxSourceTokens", "truncate"];
const schema = settings({
  ...Object.fromEntries(Object.entries(schemasOf("generate")).filter(([name]) => OF_THE_SOURCE.includes(name))),
  chatVariables: CHAT_VARIABLES,
  ended: flag,
  signal: abortSignal,
}).partial();
const TEXTS = z.array(z.string().max(MOST.prefix)).max(MOST.texts);

export function checkLikelihood(source: unknown, texts: unknown, options: unknown = {}): LikelihoodOptions {
  if (typeof source === "string" && TEXTS.safeParse(texts).success)
    return validate(schema, options) as LikelihoodOptions;
  throw new SteerbeamError(
    "INVALID_SOURCE",
    `likelihood() takes a source, and a list of up to ${MOST.texts} texts of up to ${MOST.prefix} characters each.`,
  );
}

export async function prepareLikelihood(
  source: string,
  texts: readonly string[],
  options: LikelihoodOptions,
  model: ModelFacts,
) {
  const { shape, defaults, tokenizer, memory } = model;
  const decoderOnly = shape.kind === "decoder-only";
  const continues = decoderOnly && !(options.chat ?? options.system !== undefined);
  const { ended = !continues } = options;
  const space = !(continues && source !== "") && (await dropsFirstSpace(model)) ? " " : "";
  const marker = decoderOnly || defaults.forced_bos_token_id === undefined ? [] : [[defaults.forced_bos_token_id]];
  const end = ended && defaults.eos_token_id.length > 0 ? [defaults.eos_token_id] : [];
  const sequences = await Promise.all(
    texts.map(async (text) => {
      const tokens = await tokenizer.encodeTarget(text && space + text);
      return [...marker, ...Array.from(tokens, (token) => [token]), ...end];
    }),
  );
  const longest = Math.max(0, ...sequences.map(({ length }) => length));
  if (longest >= shape.maxPositions) {
    const text = quote(texts[sequences.findIndex(({ length }) => length === longest)]);
    throw new SteerbeamError(
      "TEXT_TOO_LONG",
      `${text} has ${longest} tokens, and this model has ${shape.maxPositions} positions. Score it in parts.`,
    );
  }

  const { ids, warnings } =
    continues && source === "" ? await startOfText(model) : await encodeSource(source, options, model, longest);
  const truncated = warnings.some(({ code }) => code === "SOURCE_CUT");
  return {
    context: decoderOnly ? ids.slice(0, -1) : ids,
    rootToken: decoderOnly ? ids.at(-1)! : defaults.decoder_start_token_id!,
    bytes: Math.min(memory.bytes, (longest + ROWS_A_STEP) * memory.tokenBytes + ROWS_A_STEP * memory.rowBytes),
    *search({ root }: Tree): Search<Likelihood[]> {
      return (yield* logProbsAlong(root, sequences)).map((logProbs) => {
        const own = logProbs.slice(marker.length);
        return { logProb: own.reduce((sum, each) => sum + each, 0), tokens: own.length, truncated };
      });
    },
  };
}

/** A text with no prompt follows the tokenizer's own marker, or else the end of some other text. */
async function startOfText({ tokenizer, defaults }: ModelFacts) {
  const { ids } = await tokenizer.encode("");
  const start = ids.length > 0 ? ids : Int32Array.from(defaults.eos_token_id.slice(0, 1));
  if (start.length > 0) return { ids: start, warnings: [] };
  throw new SteerbeamError("EMPTY_SOURCE", "This model has no token with which a text begins. Give it a source.");
}

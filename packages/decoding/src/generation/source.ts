// From a source text to the tokens that the model starts with.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Encoding, Tokenizer } from "../checkpoint/types.js";
import type { GeneratorShape } from "../models/model.js";
import { sourceLimit, stretchHint } from "../runtime/source-limit.js";
import { quote, refuseClash } from "../validate.js";
import type { Conversation } from "./messages.js";
import type { GenerateOptions } from "./options.js";
import type { GenerateWarning } from "./warning.js";

/** The output continues a prompt's end, so a prompt loses its beginning, but for any token that must lead it. */
async function encodePrompt(
  source: string,
  tokenizer: Tokenizer,
  maxTokens: number,
): Promise<Omit<Encoding, "typeIds">> {
  const { ids } = await tokenizer.encode(source);
  const dropped = ids.length - maxTokens;
  if (dropped <= 0) return { ids, dropped: 0 };
  const lead = (await tokenizer.encode("")).ids.filter((id, index) => id === ids[index]);
  const kept = ids.slice(dropped);
  kept.set(lead);
  return { ids: kept, dropped };
}

type SourceOptions = GenerateOptions & { readonly conversation?: Conversation | undefined };
type Model = { readonly tokenizer: Tokenizer; readonly shape: GeneratorShape };

/** A window of this many characters for each usable token nearly always holds them all. */
const CHARACTERS_A_TOKEN = 16;
/** Tokens this near a window's edge may differ from those of the whole text. */
const EDGE = 64;
/** A warning names at most this many characters. */
const NAMED = 5;

/** Tokenises a window on the part of the source that is kept, and widens it until the limit falls well inside. */
async function encodeUsable(source: string, options: SourceOptions, { tokenizer, shape }: Model, maxTokens: number) {
  const { system, chat = system !== undefined, chatVariables: variables } = options;
  if (variables && !chat) refuseClash("`chatVariables` needs `chat`. Add it, or remove the variables.");
  const isPrompt = !chat && shape.kind === "decoder-only";
  for (let size = CHARACTERS_A_TOKEN * (maxTokens + EDGE); ; size *= 4) {
    const window = isPrompt ? source.slice(-size) : source.slice(0, size);
    const encoding = await (chat
      ? tokenizer.encodeChat({ ...options.conversation, system, user: window, variables }, { maxTokens })
      : isPrompt
        ? encodePrompt(window, tokenizer, maxTokens)
        : tokenizer.encode(window, { maxTokens }));
    if (window === source || encoding.dropped >= EDGE) return { ...encoding, window };
  }
}

async function unreadableWarnings(text: string, ids: Int32Array, tokenizer: Tokenizer): Promise<GenerateWarning[]> {
  const isUnknown = (id: number) => id === tokenizer.unknownId;
  const unreadable: string[] = [];
  for (const character of ids.some(isUnknown) ? new Set(text.normalize().match(/\S/gu)) : []) {
    if ((await tokenizer.encode(character, { specialTokens: false })).ids.some(isUnknown)) unreadable.push(character);
    if (unreadable.length > NAMED) break;
  }
  if (unreadable.length === 0) return [];
  const named = unreadable.slice(0, NAMED).map(quote).join(", ") + (unreadable.length > NAMED ? " and others" : "");
  const message =
    `This model's vocabulary lacks ${named}, so it read the source without them. ` +
    "Replace them, or use a model that has them.";
  return [{ code: "SOURCE_UNREADABLE", message }];
}

/** `reserve` is the number of positions that a prompt must leave for the output. */
export async function encodeSource(
  source: string,
  options: SourceOptions,
  model: Model,
  reserve: number,
): Promise<{ ids: Int32Array; warnings: GenerateWarning[] }> {
  const { tokenizer, shape } = model;
  const { maxSourceTokens, truncate = "cut" } = options;
  const room = shape.kind === "decoder-only" ? shape.maxPositions - reserve : Infinity;
  const limit = Math.min(sourceLimit(shape, maxSourceTokens), room);
  const { ids, dropped, window } = await encodeUsable(source, options, model, limit);
  if (ids.length === 0) {
    throw new SteerbeamError("EMPTY_SOURCE", "The tokenizer finds no token in the source. Give the model some text.");
  }
  const warnings = await unreadableWarnings(window, ids, tokenizer);
  if (dropped === 0) return { ids, warnings };

  const over = window === source ? "" : "over ";
  const problem = `The source has ${over}${ids.length + dropped} tokens, and the limit is ${limit}`;
  if (truncate === "error") {
    throw new SteerbeamError(
      "SOURCE_TOO_LONG",
      `${problem}. Shorten it, or set \`truncate\` to cut.${stretchHint(shape)}`,
    );
  }
  return {
    ids,
    warnings: [
      { code: "SOURCE_CUT", message: `${problem}, so ${over}${dropped} were left out.${stretchHint(shape)}` },
      ...warnings,
    ],
  };
}

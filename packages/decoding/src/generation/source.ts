// From a source text to the tokens that the model starts with.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Encoding, Tokenizer } from "../checkpoint/types.js";
import type { GeneratorShape } from "../models/model.js";
import { refuseClash } from "../validate.js";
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

function encode(
  source: string,
  options: GenerateOptions,
  tokenizer: Tokenizer,
  shape: GeneratorShape,
  maxTokens: number,
) {
  const { system, chat = system !== undefined } = options;
  if (chat) return tokenizer.encodeChat({ system, user: source }, { maxTokens });
  return shape.kind === "decoder-only"
    ? encodePrompt(source, tokenizer, maxTokens)
    : tokenizer.encode(source, { maxTokens });
}

/** `reserve` is the number of positions that a prompt must leave for the output. */
export async function encodeSource(
  source: string,
  options: GenerateOptions,
  { tokenizer, shape }: { readonly tokenizer: Tokenizer; readonly shape: GeneratorShape },
  reserve: number,
): Promise<{ ids: Int32Array; warning: GenerateWarning | undefined }> {
  const { maxSourceTokens = Infinity, truncate = "cut" } = options;
  if (maxSourceTokens !== Infinity && maxSourceTokens > shape.maxSourceTokens) {
    refuseClash(`\`maxSourceTokens\` is ${maxSourceTokens}, but this model takes ${shape.maxSourceTokens}. Lower it.`);
  }
  const room = shape.kind === "decoder-only" ? shape.maxPositions - reserve : Infinity;
  const limit = Math.min(maxSourceTokens, shape.maxSourceTokens, room);
  const { ids, dropped } = await encode(source, options, tokenizer, shape, limit);
  if (ids.length === 0) {
    throw new SteerbeamError("EMPTY_SOURCE", "The tokenizer finds no token in the source. Give the model some text.");
  }
  if (dropped === 0) return { ids, warning: undefined };

  const problem = `The source has ${ids.length + dropped} tokens, and the limit is ${limit}`;
  if (truncate === "error") {
    throw new SteerbeamError("SOURCE_TOO_LONG", `${problem}. Shorten it, or set \`truncate\` to cut.`);
  }
  return { ids, warning: { code: "SOURCE_CUT", message: `${problem}, so ${dropped} were left out.` } };
}

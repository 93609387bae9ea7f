// A conversation as a source.
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import type { ChatMessage, ChatTurns } from "../checkpoint/types.js";
import type { GeneratorShape } from "../models/model.js";
import { MOST } from "../options.js";
import { checkSource, quote, refuseClash } from "../validate.js";
import type { GenerateOptions } from "./options.js";

export type Source = string | readonly ChatMessage[];

/** The messages around the last of the user's. */
export type Conversation = Pick<ChatTurns, "earlier" | "later">;

const MESSAGE = z.object({ role: z.enum(["system", "user", "assistant"]), content: z.string() });

function refuse(problem: string): never {
  throw new SteerbeamError("INVALID_SOURCE", problem);
}

/** The last user message is the text that other options read. An encoder-decoder gets nothing else. */
export function readSource(
  source: Source,
  options: GenerateOptions,
  { kind }: GeneratorShape,
): { text: string; options: GenerateOptions; conversation?: Conversation } {
  if (!Array.isArray(source)) {
    checkSource(source);
    return { text: source, options };
  }
  if (source.length > MOST.texts) refuse(`A conversation may have up to ${MOST.texts} messages. Leave some out.`);
  const messages = Array.from(source, (each, at) => {
    const wanted = 'a "role" of system, user or assistant, and a "content" that is a string';
    return MESSAGE.safeParse(each).data ?? refuse(`Message ${at + 1} must have ${wanted}, but is ${quote(each)}.`);
  });
  const last = messages.findLastIndex(({ role }) => role === "user");
  const text = messages[last]?.content ?? refuse('The messages have none with the role "user". Add one.');
  checkSource(text);
  if (kind !== "decoder-only") return { text, options: { ...options, chatVariables: undefined } };
  if (options.chat === false) refuseClash("Messages go through the chat template. Remove `chat`, or give one text.");
  const conversation = { earlier: messages.slice(0, last), later: messages.slice(last + 1) };
  return { text, options: { ...options, chat: true }, conversation };
}

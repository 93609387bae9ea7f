import { randomUUID } from "node:crypto";
import { SteerbeamError } from "@steerbeam/core-native";
import { refuseClash } from "../../validate.js";
import { messageOf } from "../system.js";
import type { ChatTurns, ThinkingTokens } from "../types.js";
import type { NamedTokens } from "./config.js";
import { aliasOf } from "./segmenter.js";
import type { AddedToken } from "./spec.js";

export interface ChatFormat {
  /** The model's name, for messages. */
  readonly name: string;
  readonly template: string | undefined;
  readonly named: NamedTokens;
  readonly added: readonly AddedToken[];
}

export function thinkingTokensOf({ added }: ChatFormat): ThinkingTokens | undefined {
  const [open, close] = ["<think>", "</think>"].map((marker) => added.find(({ content }) => content === marker)?.id);
  return open === undefined || close === undefined ? undefined : { open, close };
}

/** A copy of JSON data in which every string is changed, keys included. */
function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((each) => mapStrings(each, change));
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [change(key), mapStrings(each, change)]));
}

/** The prompt for `turns`, with the template's own special tokens, and no others, spelt for a segmenter. */
export async function renderChat(
  format: ChatFormat,
  { system, user, earlier = [], later = [], variables = {} }: ChatTurns,
): Promise<string> {
  const specials = format.added.filter(({ special }) => special).sort((a, b) => b.content.length - a.content.length);
  const ids = new Map(specials.map(({ content, id }) => [content, id]));
  const escaped = specials.map(({ content }) => content.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const anySpecial = new RegExp(escaped.join("|") || "(?!)", "g");

  // Spellings in the caller's texts pass through the template as numbered stand-ins, and come back once its own are marked.
  const mark = randomUUID();
  const hidden: string[] = [];
  const hide = (text: string) => text.replace(anySpecial, (spelling) => `${mark}-${hidden.push(spelling) - 1}-`);
  const messages = [
    ...(system === undefined ? [] : [{ role: "system", content: system }]),
    ...earlier,
    { role: "user", content: user },
    ...later,
  ].map(({ role, content }) => ({ role, content: hide(content) }));
  return (await render(format, { ...(mapStrings(variables, hide) as object), messages }))
    .replace(anySpecial, (spelling) => aliasOf(ids.get(spelling)!))
    .replace(new RegExp(`${mark}-(\\d+)-`, "g"), (_, index) => hidden[Number(index)]!);
}

/** The library would delete `generation` tags, and the tags beside them would then strip too much white space. */
const withPlainBlocks = (template: string): string =>
  template.replace(
    /({%-?)\s*(end)?generation\s*(-?%})/g,
    (_, left, end, right) => `${left} ${end ? "endif" : "if true"} ${right}`,
  );

async function render({ name, template, named }: ChatFormat, variables: object): Promise<string> {
  if (template === undefined) {
    refuseClash(`${name} has no chat template. Give it a plain prompt, or use an instruction-tuned model.`);
  }
  const { Template } = await import("@huggingface/jinja");
  try {
    return new Template(withPlainBlocks(template)).render({
      ...named,
      tools: null,
      documents: null,
      ...variables,
      add_generation_prompt: true,
    });
  } catch (cause) {
    throw new SteerbeamError(
      "CHAT_TEMPLATE_FAILED",
      `The chat template of ${name} failed: ${messageOf(cause)}. Change the turns or the variables to suit it, or give a plain prompt.`,
      { cause },
    );
  }
}

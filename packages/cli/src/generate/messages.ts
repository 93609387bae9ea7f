import type { ChatMessage } from "@steerbeam/decoding";
import { parseLiteral } from "../io/literal.js";
import { refuseRow } from "../io/row-text.js";

/** A row's conversation, as it is or as a cell prints it. The library checks each message. */
export function messagesOfCell(cell: unknown, name: string): readonly ChatMessage[] {
  const value = typeof cell === "string" ? parseLiteral(cell) : cell;
  if (Array.isArray(value)) return value;
  return refuseRow(`"${name}" must be a list of messages, such as [{"role": "user", "content": "Hello"}].`);
}

export function lastUserText(messages: readonly ChatMessage[]): string {
  const content: unknown = messages.findLast((message) => message?.role === "user")?.content;
  return typeof content === "string" ? content : "";
}

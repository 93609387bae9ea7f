// An output for a person at a terminal: required phrases in bold, and each sentence beside its label.
import { styleText } from "node:util";
import type { Output } from "@steerbeam/decoding";
import { printable } from "../messages.js";

type Style = Parameters<typeof styleText>[0];

/** Bold and underline are not colours, so they stay under NO_COLOR. */
const emphasise = (text: string) => `\x1b[1;4m${text}\x1b[22;24m`;
const colour = (style: Style, text: string) => (process.env.NO_COLOR ? text : styleText(style, text));

/** The text from `from` to `to`, with its matches marked. Matches may overlap. */
function marked({ text, constraints }: Output, from: number, to: number): string {
  const spans = constraints.flatMap(({ start, end }) => (start === null || end === null ? [] : [{ start, end }]));
  let shown = "";
  let at = from;
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const start = Math.max(span.start, at);
    const end = Math.min(span.end, to);
    if (start >= end) continue;
    shown += printable(text.slice(at, start)) + emphasise(printable(text.slice(start, end)));
    at = end;
  }
  return shown + printable(text.slice(at, to));
}

export function forTerminal(output: Output): string {
  const { text, sentences } = output;
  if (sentences.length === 0) return marked(output, 0, text.length);
  const width = Math.max(...sentences.map(({ label }) => label.length));
  let at = 0;
  const lines = sentences.map((sentence) => {
    const start = Math.max(at, text.indexOf(sentence.text, at));
    at = start + sentence.text.length;
    const label = colour(sentence.met ? "cyan" : "yellow", `[${printable(sentence.label)}]`);
    const miss = sentence.met ? "" : colour("yellow", ` (reads as ${printable(sentence.predicted)})`);
    return `${label}${" ".repeat(width - sentence.label.length)} ${marked(output, start, at)}${miss}`;
  });
  return lines.join("\n");
}

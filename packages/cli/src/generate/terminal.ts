// An output for a person at a terminal: required phrases in bold, and each sentence beside its label and its verdict.
import { styleText } from "node:util";
import { type Line, piecesOf, type Shown } from "../explain/pieces.js";
import { printable } from "../messages.js";

type Style = Parameters<typeof styleText>[0];

/** Bold and underline are not colours, so they stay under NO_COLOR. */
const emphasise = (text: string) => `\x1b[1;4m${text}\x1b[22;24m`;
const colour = (style: Style, text: string) => (process.env.NO_COLOR ? text : styleText(style, text));

function noteOn(verdicts: Line["verdicts"] = []): string {
  if (verdicts.some(({ supported }) => !supported)) return colour("red", " (not supported)");
  return verdicts.some(({ copied }) => copied) ? colour("dim", " (copied)") : "";
}

/** For an output that is still being written, `labels` is its whole plan, so that later sentences will line up. */
export function forTerminal(
  output: Shown,
  labels: readonly string[] = output.sentences.map(({ label }) => label),
): string {
  const width = Math.max(...labels.map(({ length }) => length));
  const lines = piecesOf(output).map(({ sentence, verdicts, pieces }) => {
    const text =
      pieces.map(({ text, marked }) => (marked ? emphasise(printable(text)) : printable(text))).join("") +
      noteOn(verdicts);
    if (!sentence) return text;
    const label = colour(sentence.met ? "cyan" : "yellow", `[${printable(sentence.label)}]`);
    const miss = sentence.met ? "" : colour("yellow", ` (reads as ${printable(sentence.predicted)})`);
    return `${label}${" ".repeat(width - sentence.label.length)} ${text}${miss}`;
  });
  return lines.join("\n");
}

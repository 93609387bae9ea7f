// Splits an output for display into its plan's sentences, and those into spans inside and outside required phrases.
import type { GeneratedText, PlannedSentence, SupportedSentence } from "@steerbeam/decoding";

export interface Line {
  /** With no plan and no checker, the whole text is one line. */
  readonly sentence?: PlannedSentence;
  /** The checker's, on the sentences that the line has. */
  readonly verdicts?: readonly SupportedSentence[];
  readonly pieces: readonly { readonly text: string; readonly marked: boolean }[];
}

export type Shown = Pick<GeneratedText, "text" | "constraints" | "sentences" | "support">;

/** Matches may overlap. */
function piecesBetween({ text, constraints }: Shown, from: number, to: number): Line["pieces"] {
  const spans = constraints.flatMap(({ start, end }) => (start === null || end === null ? [] : [{ start, end }]));
  const pieces = [];
  let at = from;
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const start = Math.max(span.start, at);
    const end = Math.min(span.end, to);
    if (start >= end) continue;
    pieces.push({ text: text.slice(at, start), marked: false }, { text: text.slice(start, end), marked: true });
    at = end;
  }
  return [...pieces, { text: text.slice(at, to), marked: false }];
}

export function piecesOf(output: Shown): Line[] {
  const { text, sentences, support } = output;
  if (sentences.length === 0 && support) {
    return support.map((each) => ({ verdicts: [each], pieces: piecesBetween(output, each.start, each.end) }));
  }
  if (sentences.length === 0) return [{ pieces: piecesBetween(output, 0, text.length) }];
  let at = 0;
  return sentences.map((sentence) => {
    const start = Math.max(at, text.indexOf(sentence.text, at));
    at = start + sentence.text.length;
    const verdicts = support?.filter((each) => each.start < at && each.end > start);
    return { sentence, verdicts, pieces: piecesBetween(output, start, at) };
  });
}

// A text, cut into the pieces that the model reads one at a time. What lies between them is kept as it is.
import { sentenceEnd, type TextSpan } from "@steerbeam/metrics/text";
import type { ProtectedSpan } from "./spans.js";

export interface Piece extends TextSpan {
  readonly spans: readonly ProtectedSpan[];
}

/** A longer sentence is cut at a clause or a word: T5 stops after about 110 tokens, wherever it is. */
const LONGEST = 360;
/** Each span is a phrase that the search must place, so a sentence is also cut before it has more than this. */
const MOST_SPANS = 20;

/** A space that is no place to cut. */
const FILLER = "\u2003";

/** As long as the text. A value reads as a name, a mark as white space, and a break as a line's end. */
function outlineOf(text: string, spans: readonly ProtectedSpan[]): string {
  let outline = "";
  for (const { start, end, kind } of spans) {
    outline += text.slice(outline.length, start);
    // People end a sentence with an emoji, in place of a full stop.
    const closes =
      kind === "mark" &&
      /^\p{Extended_Pictographic}/u.test(text.slice(start, start + 2)) &&
      /^ +\p{Lu}\p{Ll}/u.test(text.slice(end, end + 8));
    outline +=
      kind === "value"
        ? "Xx".padEnd(end - start, "x").slice(0, end - start)
        : (kind === "break" || closes ? "\n" : FILLER).repeat(end - start);
  }
  return outline + text.slice(outline.length);
}

function* sentencesOf(outline: string): Generator<TextSpan> {
  for (const { 0: line, index } of outline.matchAll(/[^\n\r\u2028\u2029\t]+/g)) {
    for (let start = 0; start < line.length; ) {
      // The window bounds the search for a sentence that never ends.
      const window = line.slice(start, start + 2 * LONGEST);
      const length = sentenceEnd(`${window} `) ?? window.length;
      const fitting = window.slice(0, LONGEST);
      const cut = [/^.{100,}[;:,，；] ?/s, /^.+ /s].map((pattern) => pattern.exec(fitting)?.[0].length).find(Boolean);
      const end = start + (length <= LONGEST ? length : (cut ?? [...fitting].slice(0, -1).join("").length));
      yield { start: index + start, end: index + end };
      start = end;
    }
  }
}

/** Pieces begin and end with a word, a value or punctuation, and have a letter that is not protected. */
export function piecesOf(text: string, spans: readonly ProtectedSpan[], by: "sentence" | "text"): Piece[] {
  const outline = outlineOf(text, spans);
  const pieces: Piece[] = [];
  let [next, done] = [0, 0];
  const add = (limit: number) => {
    const part = outline.slice(done, limit);
    const [start, end] = [limit - part.trimStart().length, done + part.trimEnd().length];
    const own: ProtectedSpan[] = [];
    for (; next < spans.length && spans[next]!.start < limit; next++) {
      if (spans[next]!.start >= start && spans[next]!.end <= end) own.push(spans[next]!);
    }
    const gaps = [...own, { start: end }].map((span, at) => text.slice(own[at - 1]?.end ?? start, span.start));
    if (start < end && /\p{L}/u.test(gaps.join(""))) pieces.push({ start, end, spans: own });
    done = limit;
  };
  for (const { start, end } of by === "sentence" ? sentencesOf(outline) : [{ start: 0, end: text.length }]) {
    done = Math.max(done, start);
    while (next < spans.length && spans[next]!.end <= done) next++;
    while ((spans[next + MOST_SPANS]?.start ?? end) < end) add(spans[next + MOST_SPANS]!.start);
    const crossing = spans.slice(next, next + MOST_SPANS).find((span) => span.start < end && span.end > end);
    if (end > done) add(crossing?.end ?? end);
  }
  return pieces;
}

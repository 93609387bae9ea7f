// A piece with stand-ins for its protected spans, and the way back.
import { isWordCharacter } from "@steerbeam/core-native";
import { digitsOf, type StandIn, standInsIn } from "../../constraints/stand-ins.js";
import { ESCAPED_APOSTROPHE } from "./patterns.js";
import type { Piece } from "./pieces.js";

interface Masked extends StandIn {
  readonly original: string;
  /** Whether a word touched it. The model reads a space there, which is taken out again. */
  readonly touches: { readonly before: boolean; readonly after: boolean };
}

export interface MaskedPiece {
  readonly text: string;
  readonly standIns: readonly Masked[];
  /** How the source escapes an apostrophe, if it does. */
  readonly apostrophe?: string;
}

/** Models treat `X1` as a name, and carry `[1]` along with the word beside it. */
export function mask(source: string, { start, end, spans }: Piece): MaskedPiece {
  const first = spans.length < 10 ? 1 : 10;
  let [text, from, words] = ["", start, ""];
  const standIns = spans.map((span, at): Masked => {
    const standIn = span.kind === "value" ? `X${first + at}` : `[${first + at}]`;
    const touches = {
      before: span.start > from && isWordCharacter(source[span.start - 1]),
      after: span.end < end && isWordCharacter(source[span.end]),
    };
    const gap = source.slice(from, span.start);
    text += `${gap}${touches.before || (at > 0 && gap === "") ? " " : ""}${standIn}${touches.after ? " " : ""}`;
    words += gap;
    const afterWord = span.ordered && /\p{L}/u.test(words) && /^[<{]\//.test(source.slice(span.start, span.start + 2));
    if (span.ordered) words = "";
    from = span.end;
    const original = source.slice(span.start, span.end);
    return { text: standIn, original, touches, ordered: span.ordered, afterWord, mayHyphenate: source[from] === "-" };
  });
  text += source.slice(from, end);
  return { text: text.replace(ESCAPED_APOSTROPHE, "'"), standIns, apostrophe: text.match(ESCAPED_APOSTROPHE)?.[0] };
}

export interface Unmasked {
  readonly text: string;
  /** Where an offset into the model's text now lies. */
  moved(offset: number): number;
  /** The spans that the model left out, which are put at the end. */
  readonly appended: readonly string[];
}

export function unmask(written: string, { standIns, apostrophe }: MaskedPiece): Unmasked {
  const left = new Set(standIns);
  const shifts = [{ from: 0, by: 0 }];
  let [text, from] = ["", 0];
  const matches = [...standInsIn(written, digitsOf(standIns)), ...(apostrophe ? written.matchAll(/'/g) : [])];
  for (const { 0: found, index } of matches.sort((a, b) => a.index - b.index)) {
    const standIn = standIns.find((each) => each.text === found);
    if (found !== "'" && !(standIn && left.delete(standIn))) continue;
    const gap = written.slice(from, index);
    text += (standIn?.touches.before ? gap.trimEnd() : gap) + (standIn?.original ?? apostrophe);
    from = index + found.length;
    while (standIn?.touches.after && written[from] === " ") from++;
    shifts.push({ from, by: text.length - from });
  }
  const appended = Array.from(left, ({ original }) => original);
  return {
    text: [text + written.slice(from), ...appended].join(" "),
    moved: (offset) => offset + shifts.findLast((shift) => shift.from <= offset)!.by,
    appended,
  };
}

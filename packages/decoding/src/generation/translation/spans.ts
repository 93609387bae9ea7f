// The parts of a text that must come through a translation exactly as they are.
import { isWordCharacter, SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../../validate.js";
import { ESCAPED_APOSTROPHE, IN_WORDS, type Kind, PATTERNS } from "./patterns.js";

export interface ProtectedSpan {
  readonly start: number;
  readonly end: number;
  readonly kind: Kind;
  /** Whether it must keep its place among the others that must. */
  readonly ordered: boolean;
}

const BRANCHES = /\{\s*([\w.]+)\s*,\s*(plural|selectordinal|select)\s*,/;

export function refuseBranches(text: string): void {
  const [, name, kind] = BRANCHES.exec(text) ?? [];
  if (kind === undefined) return;
  throw new SteerbeamError(
    "UNSUPPORTED_MESSAGE",
    `The source has an ICU ${kind} on ${quote(name)}. Another language may need other branches, so give each branch as a whole sentence of its own.`,
  );
}

/** A span that lies within another is dropped, and those that overlap become one. So may those that touch, but for breaks. */
function merged(spans: readonly ProtectedSpan[], touching: boolean): ProtectedSpan[] {
  const all: ProtectedSpan[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = all.at(-1);
    if (last && span.end <= last.end) {
      if (span.start === last.start && span.end === last.end && span.ordered)
        all[all.length - 1] = { ...last, ordered: true };
      continue;
    }
    const touches = touching && span.start === last?.end && ![last.kind, span.kind].includes("break");
    const joins = last && (span.start < last.end || touches);
    if (!joins) all.push(span);
    else {
      const kind = span.kind === "value" ? span.kind : last.kind;
      all[all.length - 1] = { start: last.start, end: span.end, kind, ordered: last.ordered || span.ordered };
    }
  }
  return all;
}

/** A value takes in a few letters that touch it, as in "%dpx". More are a word of their own. */
const AFFIX = 3;
/** A text with no spaces is not one word. */
const LONGEST_WORD = 60;

/** Takes in the letters on each side, if they end within `most`, and before the bounds. */
function widened(span: ProtectedSpan, text: string, most: number, [floor, ceiling] = [0, text.length]): ProtectedSpan {
  let [before, after] = [0, 0];
  while (before <= most && span.start - before > floor && isWordCharacter(text[span.start - before - 1])) before++;
  while (after <= most && span.end + after < ceiling && isWordCharacter(text[span.end + after])) after++;
  return { ...span, start: span.start - (before > most ? 0 : before), end: span.end + (after > most ? 0 : after) };
}

/** `own` are the caller's patterns. `unwritable` are characters that the model lacks, whose words are kept too. */
export function protectedSpans(
  source: string,
  own: readonly RegExp[] = [],
  unwritable: ReadonlySet<string> = new Set(),
): ProtectedSpan[] {
  const text = source.replace(ESCAPED_APOSTROPHE, ({ length }) => "'".repeat(length));
  const found = (pattern: RegExp, kind: Kind, ordered = false, within = text) =>
    [...within.matchAll(pattern)].flatMap(({ 0: { length }, index }) =>
      length > 0 ? { start: index, end: index + length, kind, ordered } : [],
    );
  const known = merged(
    [...own.flatMap((each) => found(each, "value", false, source)), ...PATTERNS.flatMap((each) => found(...each))],
    false,
  );
  const lacking =
    unwritable.size > 0 ? found(/\S/gu, "mark").filter(({ start, end }) => unwritable.has(text.slice(start, end))) : [];
  const isLetter = ({ start, end }: ProtectedSpan) => /[\p{L}\p{M}\p{N}]/u.test(text.slice(start, end));
  const words = [...found(IN_WORDS, "value"), ...lacking.filter(isLetter)].map((span) =>
    widened({ ...span, kind: "value" }, text, LONGEST_WORD),
  );
  const affixed = known.map((span, at) =>
    span.kind === "value"
      ? widened(span, text, AFFIX, [known[at - 1]?.end ?? 0, known[at + 1]?.start ?? text.length])
      : span,
  );
  return merged([...affixed, ...words, ...lacking.filter((span) => !isLetter(span))], true);
}

/** The words that a model would translate. */
export function withoutSpans(text: string): string {
  const spans = protectedSpans(text);
  return [...spans, { start: text.length }]
    .map(({ start }, at) => text.slice(spans[at - 1]?.end ?? 0, start))
    .join(" \uFFFC ");
}

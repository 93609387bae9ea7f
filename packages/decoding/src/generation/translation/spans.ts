// The parts of a text that must come through a translation exactly as they are.
import { isWordCharacter, SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../../validate.js";

/**
 * A `value` stands for words, and a sentence is built around it. A `mark` stands between words. No sentence goes on past
 * a `break`.
 */
export type Kind = "value" | "mark" | "break";

export interface ProtectedSpan {
  readonly start: number;
  readonly end: number;
  readonly kind: Kind;
  /** Whether it must keep its place among the others that must. */
  readonly ordered: boolean;
}

const BLOCKS =
  "p|div|br|hr|li|[uod]l|d[td]|h[1-6]|t[rdh]|table|thead|tbody|title|option|label|button|section|header|footer|blockquote|body|html";
const ATTRIBUTES = String.raw`(?:\s(?:"[^"]{0,2000}"|'[^']{0,2000}'|[^<>"']){0,500})?\/?>`;
const CONVERSION = String.raw`[-+0#]{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|[Lqjzt])?[diouxXeEfFgGcsS@]`;
const EMOJI = String.raw`\p{RI}{2}|[#*\d]\uFE0F?\u20E3|\p{Extended_Pictographic}[\uFE0F\p{EMod}\u{E0020}-\u{E007F}]*\u200D?`;

const PATTERNS: readonly (readonly [RegExp, Kind, ordered?: boolean])[] = [
  [new RegExp(String.raw`<(code|kbd|pre|script|style)${ATTRIBUTES}.{0,5000}?<\/\1>`, "gis"), "value", true],
  [new RegExp(String.raw`<\/?(?:${BLOCKS})${ATTRIBUTES}|<!--.{0,5000}?-->|<[?!][^<>]{1,500}>`, "gis"), "break"],
  [/\\[nr]/g, "break"],
  [new RegExp(String.raw`<\/?(?:[A-Za-z][\w:.-]{0,50}|\d{1,2})${ATTRIBUTES}`, "g"), "mark", true],
  [/&(?:[A-Za-z][A-Za-z\d]{1,31}|#\d{1,7}|#[xX][\dA-Fa-f]{1,6});/g, "mark"],
  [new RegExp(EMOJI, "gu"), "mark"],
  [/\{\{\{?[^{}\n]{0,200}\}?\}\}|[$%#]?\{[^{}\n]{1,200}\}|`[^`\n]{1,500}`/g, "value"],
  // Arguments that have no name or number are filled in their order.
  [new RegExp(String.raw`(?<![\d%])%${CONVERSION}|\{\}`, "g"), "value", true],
  [new RegExp(String.raw`%(?:\d{1,2}\$|\(\w{1,50}\))${CONVERSION}|(?<!\d)%\d{1,2}(?![\w$])`, "g"), "value"],
  [/%%/g, "mark"],
  [/\b(?:[a-z][a-z\d+]{1,20}:\/\/|www\.|mailto:)(?:[^\s<>"()]|\([^\s<>"()]{0,200}\))*(?<![.,;:!?'”’\]])/gi, "value"],
  [/(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+/g, "value"],
  // What looks like a stand-in needs one of its own.
  [/X\d+/g, "value"],
  [/\[\d+\]/g, "mark"],
];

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
    if (last && span.end <= last.end) continue;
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

/** A value takes in the letters that touch it, as in "%dpx": a model would part them from its stand-in. */
function withWholeWords(spans: readonly ProtectedSpan[], text: string): ProtectedSpan[] {
  return spans.map((span, at) => {
    let { start, end } = span;
    if (span.kind !== "value") return span;
    while (start > (spans[at - 1]?.end ?? 0) && isWordCharacter(text[start - 1])) start--;
    while (end < (spans[at + 1]?.start ?? text.length) && isWordCharacter(text[end])) end++;
    return { ...span, start, end };
  });
}

/** `own` are the caller's patterns. `unwritable` are characters that the model lacks, whose words are kept too. */
export function protectedSpans(text: string, own: readonly RegExp[], unwritable: ReadonlySet<string>): ProtectedSpan[] {
  const spans: ProtectedSpan[] = [];
  const add = ({ 0: { length }, index }: RegExpExecArray, kind: Kind, ordered = false) =>
    length > 0 && spans.push({ start: index, end: index + length, kind, ordered });
  for (const [pattern, kind, ordered] of PATTERNS)
    for (const match of text.matchAll(pattern)) add(match, kind, ordered);
  for (const pattern of own) for (const match of text.matchAll(pattern)) add(match, "value");
  for (const match of unwritable.size > 0 ? text.matchAll(/\S/gu) : []) {
    if (unwritable.has(match[0])) add(match, /[\p{L}\p{M}\p{N}]/u.test(match[0]) ? "value" : "mark");
  }
  return merged(withWholeWords(merged(spans, false), text), true);
}

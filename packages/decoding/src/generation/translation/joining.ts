// The results of a text's pieces, as one result.
import { findPhrases, type Matching, type Phrase, phraseKey } from "@steerbeam/metrics/text";
import type { Constraint } from "../../constraints/phrases/compile.js";
import { quote } from "../../validate.js";
import type { GenerateResult } from "../result.js";
import type { GenerateWarning } from "../warning.js";
import { type MaskedPiece, unmask } from "./masking.js";
import type { Piece } from "./pieces.js";

export interface Done {
  readonly piece: Piece;
  readonly masked: MaskedPiece;
  readonly result: GenerateResult;
}

/** Two words in lower case: more than a name, or a word that both languages have. */
const PROSE = / \p{Ll}{2}.* \p{Ll}{2}/u;
/** A short label often loses its full stop, and nothing else. */
const LONG = 80;

const lettersOf = (text: string): string => text.replace(/\P{L}/gu, "");

/** What a model did in place of translating, if that shows. */
function failureOf(source: string, written: string): string | undefined {
  if (lettersOf(written) === lettersOf(source) && PROSE.test(source)) return "copied the source";
  return source.length > LONG && /[.!?]$/.test(source) && /\p{L}$/u.test(written)
    ? "seems to have stopped short"
    : undefined;
}

/** A model that lacks a capital, as T5 lacks Ö, writes the small letter. */
function capitalised(text: string, source: string): string {
  if (!/^\P{L}*\p{Lu}\p{Ll}/u.test(source)) return text;
  return text.replace(/^((?:[-*•]|\d+[.)]) |["„“(])?(\p{Ll})(?!\p{L}*\p{Lu})/u, (all, lead = "", letter: string) =>
    letter.toUpperCase().length === 1 ? lead + letter.toUpperCase() : all,
  );
}

/** `require` is of the whole text. A phrase that a piece was made to hold keeps the cost that it had there. */
function requiredIn(text: string, require: readonly Phrase[], forced: readonly Constraint[], matching: Matching) {
  return findPhrases(text, require, matching).map((match): Constraint => {
    const cost = forced.find(({ phrase }) => phraseKey(phrase) === phraseKey(match.phrase))?.cost ?? 0;
    return match.met ? { ...match, cost } : match;
  });
}

export function joined(
  source: string,
  all: readonly Done[],
  { require = [], translates, ...matching }: Matching & { require?: readonly Phrase[]; translates: boolean },
  warnings: GenerateWarning[],
): GenerateResult {
  const constraints: Constraint[] = [];
  let [text, from, last] = ["", 0, ""];
  for (const { piece, masked, result } of all) {
    // Chinese and Japanese put no space between sentences, and the other language may.
    text += source.slice(from, piece.start) || (/[!-~]$/.test(last) ? " " : "");
    from = piece.end;
    const lead = result.text.length - result.text.trimStart().length;
    const written = result.text.trim();
    // A phrase that is matched by its case keeps it.
    const keepsCase = !translates || (!matching.inflected && result.constraints.some(({ start }) => start === lead));
    const { moved, appended, ...own } = unmask(keepsCase ? written : capitalised(written, masked.text), masked);
    const place = (offset: number | null) => (offset === null ? null : text.length + moved(offset - lead));
    for (const each of result.constraints)
      constraints.push({ ...each, start: place(each.start), end: place(each.end) });
    text += own.text;
    last = /[。！？」』]/.test(source[from - 1]!) ? own.text : "";
    warnings.push(...result.warnings);
    const failure = translates && failureOf(masked.text, written);
    if (failure) {
      const message = `The model ${failure} in ${quote(own.text)}. Reword it, or use a larger model.`;
      warnings.push({ code: "NOT_TRANSLATED", message });
    }
    if (appended.length > 0) {
      const message = `The model found no place for ${appended.map(quote).join(", ")}, now at the end of ${quote(own.text)}. Move it by hand.`;
      warnings.push({ code: "SPAN_MISPLACED", message });
    }
  }
  text += source.slice(from);

  const results = all.map(({ result }) => result);
  const required = requiredIn(
    text,
    require,
    constraints.filter(({ from }) => !from),
    matching,
  );
  const seed = results.find((result) => result.seed !== undefined)?.seed;
  const thoughts = results.flatMap(({ thinking }) => thinking ?? []);
  const thinking = {
    text: thoughts.map((each) => each.text).join("\n\n"),
    tokens: thoughts.reduce((sum, { tokens }) => sum + tokens, 0),
  };
  return {
    text,
    ...(thoughts.length > 0 && { thinking }),
    tokens: results.reduce((sum, { tokens }) => sum + tokens, 0),
    tokenIds: results.flatMap(({ tokenIds }) => tokenIds),
    logProb: results.reduce((sum, { logProb }) => sum + logProb, 0),
    finish: results.find(({ finish }) => finish !== "eos")?.finish ?? "eos",
    constraints: [...required, ...constraints.filter(({ from }) => from)],
    sentences: [],
    truncated: results.some(({ truncated }) => truncated),
    alternatives: [],
    ...(seed === undefined ? {} : { seed }),
    warnings: [...new Map(warnings.map((warning) => [warning.message, warning])).values()],
  };
}

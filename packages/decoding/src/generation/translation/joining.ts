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

/** A model that lacks a capital, as T5 lacks Ö, writes the small letter. */
function capitalised(text: string, source: string): string {
  if (!/^\p{Lu}/u.test(source)) return text;
  return text.replace(/^\p{Ll}(?!\p{L}*\p{Lu})/u, (letter) =>
    letter.toUpperCase().length === 1 ? letter.toUpperCase() : letter,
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
  let [text, from] = ["", 0];
  for (const { piece, masked, result } of all) {
    text += source.slice(from, piece.start);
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
    warnings.push(...result.warnings);
    if (translates && written === masked.text && PROSE.test(written)) {
      const message = `The model copied ${quote(own.text)} and did not translate it. Reword it, or use a larger model.`;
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
  return {
    text,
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

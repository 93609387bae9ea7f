// What generation needs of an extractor, and the cut-off that all extractors share.
import {
  abortSignal,
  checkSource,
  number,
  quote,
  refuseClash,
  settings,
  text,
  validate,
  wholeNumber,
} from "../../validate.js";

export interface ExtractedPhrase {
  /** `source.slice(start, end)`. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
  /** From a trained extractor, the probability that the output holds the phrase. For an entity, its mentions. */
  readonly score: number;
  /** An entity's kind: `DATE`, `NUMBER`, or a label of the checkpoint, such as `PER`. */
  readonly kind?: string;
}

/** Which phrases to keep. Giving either replaces the whole of the extractor's own cut-off. */
export interface CutOff {
  readonly maxPhrases?: number;
  readonly minScore?: number;
}

export interface ExtractOptions extends CutOff {
  /** The text of the extractor's `contextField`, such as the answer for which a question is to be written. */
  readonly context?: string;
  readonly signal?: AbortSignal;
}

export interface Extractor extends AsyncDisposable {
  /** The field of a row that it was trained to read beside the source, if any. `extract` then needs `context`. */
  readonly contextField: string | undefined;
  readonly cutOff: CutOff;
  /** The source's key phrases, best first and with no repeats. There may be none. */
  extract(source: string, options?: ExtractOptions): Promise<ExtractedPhrase[]>;
  dispose(): Promise<void>;
}

export const CUT_OFF_SETTINGS = { maxPhrases: wholeNumber(1, 10_000), minScore: number(0, 1_000_000) };

const SCHEMA = settings({ ...CUT_OFF_SETTINGS, context: text, signal: abortSignal }).partial();

/** `ranked` is best first. */
export function applyCutOff<T extends { readonly score: number }>(ranked: readonly T[], cutOff: CutOff): T[] {
  return ranked.filter(({ score }) => score >= (cutOff.minScore ?? 0)).slice(0, cutOff.maxPhrases);
}

/** `rank` gives every phrase, best first. */
export function extractorOf(
  { contextField, cutOff }: { readonly contextField?: string; readonly cutOff: CutOff },
  rank: (source: string, options: ExtractOptions) => Promise<ExtractedPhrase[]>,
): Pick<Extractor, "contextField" | "cutOff" | "extract"> {
  return {
    contextField,
    cutOff,
    async extract(source, given = {}) {
      checkSource(source);
      const options = validate(SCHEMA, given);
      if (contextField === undefined && options.context !== undefined) {
        refuseClash("This extractor reads the source alone. Remove `context`.");
      }
      if (contextField !== undefined && options.context === undefined) {
        refuseClash(`This extractor reads ${quote(contextField)} beside the source. Give that text as \`context\`.`);
      }
      const overridden = options.maxPhrases !== undefined || options.minScore !== undefined;
      return applyCutOff(await rank(source, options), overridden ? options : cutOff);
    },
  };
}

/** Lets a caller refuse a bad cut-off before any model loads. */
export function checkCutOff(cutOff: CutOff): void {
  validate(SCHEMA, cutOff);
}

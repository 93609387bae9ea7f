import { type Metric, metric } from "./metric.js";
import { flag, oneOf } from "./options.js";
import { phraseScorer } from "./phrase-scorer.js";
import { findPhrases, type Phrase } from "./text/phrases.js";

export interface CoverageItem {
  readonly candidate: string;
  /** A phrase that is listed twice must occur twice. */
  readonly phrases: readonly Phrase[];
}

export interface CoverageOptions {
  /** As in generation. @default false */
  readonly ignoreCase?: boolean;
  /** As in generation: `inflected` lets a phrase take an ending or be part of a compound. @default "words" */
  readonly match?: "words" | "inflected";
}

/** Both shares are from 0 to 1, and NaN for an item with no phrases. A corpus with none is an error. */
export interface CoverageScores {
  /** `met / total`. */
  readonly score: number;
  readonly met: number;
  readonly total: number;
  /** Of the items that have phrases, the share that met them all. */
  readonly complete: number;
}

/** How many required phrases a text contains as whole words. Generation uses the same test. */
export const phraseCoverage: Metric<CoverageItem, CoverageOptions, CoverageScores> = metric({
  name: "phraseCoverage",
  rules: { ignoreCase: flag, match: oneOf("words", "inflected") },
  scorer: ({ ignoreCase = false, match = "words" }: CoverageOptions) =>
    phraseScorer<CoverageItem, CoverageScores>({
      name: "coverage",
      settings: () => ({ match, case: ignoreCase ? "lc" : "mixed" }),
      rowOf({ candidate, phrases }) {
        const met = findPhrases(candidate, phrases, { ignoreCase, inflected: match === "inflected" }).filter(
          (match) => match.met,
        ).length;
        const asked = phrases.length > 0;
        return [phrases.length, met, Number(asked && met === phrases.length), Number(asked)];
      },
      scores({ values, at }) {
        const [total = 0, met = 0, complete = 0, asked = 0] = values.subarray(at);
        return { score: met / total, met, total, complete: complete / asked };
      },
      mainScores: ({ score }) => ({ coverage: score }),
    }),
});

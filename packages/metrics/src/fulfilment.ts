// The analysis of Mao et al. (2021): how many key phrases the source offered, and how many the output used.
import { foldTypography } from "@steerbeam/core-native";
import type { CoverageItem } from "./coverage.js";
import { type Metric, metric } from "./metric.js";
import { oneOf } from "./options.js";
import { phraseScorer } from "./phrase-scorer.js";
import type { SyncScorer } from "./scorer.js";
import { alternativesOf, findPhrases, type Phrase, phraseKey } from "./text/phrases.js";

export interface FulfilmentItem extends CoverageItem {
  readonly source: string;
  /** Usually the entities of the reference. A repeat counts once. */
  readonly phrases: readonly Phrase[];
}

export interface FulfilmentOptions {
  /** `substring` finds "art" in "start" too, as the paper's authors did. All ignore case, spacing and the shape of quotes. @default "words" */
  readonly match?: "words" | "inflected" | "substring";
}

/** Shares are of the corpus's phrases, from 0 to 1, and NaN where there are none. A corpus with no phrase is an error. */
export interface FulfilmentScores {
  /** `available / total`. */
  readonly availability: number;
  /** `fulfilled / total`. */
  readonly fulfilment: number;
  /** `fulfilledAvailable / available`. */
  readonly fulfilmentOfAvailable: number;
  readonly total: number;
  /** Phrases in the source. */
  readonly available: number;
  /** Phrases in the candidate. */
  readonly fulfilled: number;
  /** Phrases in both. */
  readonly fulfilledAvailable: number;
  /** For a single item: the phrases that its candidate lacks, and whether its source has each. */
  readonly missed?: readonly { readonly phrase: Phrase; readonly available: boolean }[];
}

const fold = (text: string) => foldTypography(text.toLowerCase().normalize("NFC")).trim();

function occurrencesOf({ candidate, source, phrases }: FulfilmentItem, match: FulfilmentOptions["match"]) {
  const distinct = new Map<string, { phrase: Phrase; forms: string[] }>();
  for (const phrase of phrases) {
    const forms = alternativesOf(phrase).map(fold);
    if (!distinct.has(phraseKey(forms))) distinct.set(phraseKey(forms), { phrase, forms });
  }
  const entries = [...distinct.values()];
  const phraseForms = entries.map(({ forms }) => forms);
  const [inSource, inCandidate] = [fold(source), fold(candidate)].map((text) =>
    match === "substring"
      ? phraseForms.map((forms) => forms.some((form) => text.includes(form)))
      : findPhrases(text, phraseForms, { inflected: match === "inflected" }).map(({ met }) => met),
  );
  return entries.map(({ phrase }, at) => ({ phrase, available: inSource![at]!, fulfilled: inCandidate![at]! }));
}

function scorer({ match = "words" }: FulfilmentOptions): SyncScorer<FulfilmentItem, FulfilmentScores> {
  return phraseScorer<FulfilmentItem, FulfilmentScores>({
    name: "fulfilment",
    settings: () => ({ match, case: "lc" }),
    sourceOf: (item) => item.source,
    rowOf(item) {
      const found = occurrencesOf(item, match);
      const available = found.filter((each) => each.available);
      const fulfilled = found.filter((each) => each.fulfilled);
      return [found.length, available.length, fulfilled.length, available.filter((each) => each.fulfilled).length];
    },
    scores({ values, at }) {
      const [total = 0, available = 0, fulfilled = 0, fulfilledAvailable = 0] = values.subarray(at);
      return {
        availability: available / total,
        fulfilment: fulfilled / total,
        fulfilmentOfAvailable: fulfilledAvailable / available,
        total,
        available,
        fulfilled,
        fulfilledAvailable,
      };
    },
    warnings: [
      {
        code: "NO_PHRASES",
        text: "no phrase that occurs in the source, so the share of available phrases is undefined.",
        applies: (_, values, at) => values[at]! > 0 && values[at + 1] === 0,
        matters: ({ values, at }) => values[at + 1] === 0,
      },
    ],
    details: (item) => ({
      missed: occurrencesOf(item, match).flatMap(({ fulfilled, ...missed }) => (fulfilled ? [] : [missed])),
    }),
    mainScores: ({ availability, fulfilment, fulfilmentOfAvailable }) => ({
      availability,
      fulfilment,
      fulfilmentOfAvailable,
    }),
  });
}

/** The shares of an item's phrases that occur in its source, in its candidate, and in both. */
export const phraseFulfilment: Metric<FulfilmentItem, FulfilmentOptions, FulfilmentScores> = metric({
  name: "phraseFulfilment",
  rules: { match: oneOf("words", "inflected", "substring") },
  scorer,
});

// The analysis of Mao et al. (2021): how many key phrases the source offered, and how many the output used.
import { setImmediate } from "node:timers/promises";
import { type CoverageItem, checkCoverageItem, share } from "./coverage.js";
import { checkText } from "./item.js";
import { type Metric, metric } from "./metric.js";
import { oneOf } from "./options.js";
import type { SyncScorer } from "./scorer.js";
import { alternativesOf, findPhrases, type Phrase, phraseKey } from "./text/phrases.js";

export interface FulfilmentItem extends CoverageItem {
  readonly source: string;
  /** Usually the entities of the reference. A repeat counts once. */
  readonly phrases: readonly Phrase[];
}

export interface FulfilmentOptions {
  /** `substring` finds "art" in "start" too, as the paper's authors did. Both ignore case and spacing. @default "words" */
  readonly match?: "words" | "substring";
}

/** Shares are of the corpus's phrases, from 0 to 1, and 1 where there are none. */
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

const WIDTH = 4;

const fold = (text: string) => text.toLowerCase().normalize("NFC").replace(/\s+/g, " ").trim();

function occurrencesOf({ candidate, source, phrases }: FulfilmentItem, match: FulfilmentOptions["match"]) {
  const distinct = new Map<string, { phrase: Phrase; forms: string[] }>();
  for (const phrase of phrases) {
    const forms = alternativesOf(phrase).map(fold);
    if (!distinct.has(phraseKey(forms))) distinct.set(phraseKey(forms), { phrase, forms });
  }
  const [output, input] = [fold(candidate), fold(source)];
  const contains = (text: string, forms: string[]) =>
    match === "substring" ? forms.some((form) => text.includes(form)) : findPhrases(text, [forms])[0]!.met;
  return [...distinct.values()].map(({ phrase, forms }) => ({
    phrase,
    available: contains(input, forms),
    fulfilled: contains(output, forms),
  }));
}

function scorer({ match = "words" }: FulfilmentOptions): SyncScorer<FulfilmentItem, FulfilmentScores> {
  const rowOf = (item: FulfilmentItem) => {
    const found = occurrencesOf(item, match);
    const [available, fulfilled] = [found.filter((each) => each.available), found.filter((each) => each.fulfilled)];
    return [found.length, available.length, fulfilled.length, available.filter((each) => each.fulfilled).length];
  };
  return {
    name: "fulfilment",
    width: WIDTH,
    // The search runs on the event loop, so batches are small and yield to other work.
    batchSize: 2 ** 14,
    settings: () => ({ match, case: "lc" }),
    check: (item) => checkCoverageItem(item, "{ candidate, source, phrases }") + checkText(item.source, "The source"),
    referenceCount: () => 0,
    measure: async (items) => setImmediate(Float64Array.from(items.flatMap(rowOf))),
    measureSync: (item) => Float64Array.from(rowOf(item)),
    scores({ values, at }) {
      const [total = 0, available = 0, fulfilled = 0, fulfilledAvailable = 0] = values.subarray(at, at + WIDTH);
      return {
        availability: share(available, total),
        fulfilment: share(fulfilled, total),
        fulfilmentOfAvailable: share(fulfilledAvailable, available),
        total,
        available,
        fulfilled,
        fulfilledAvailable,
      };
    },
    details: (item) => ({
      missed: occurrencesOf(item, match).flatMap(({ fulfilled, ...missed }) => (fulfilled ? [] : [missed])),
    }),
    mainScores: ({ availability, fulfilment, fulfilmentOfAvailable }) => ({
      availability,
      fulfilment,
      fulfilmentOfAvailable,
    }),
  };
}

/** The shares of an item's phrases that occur in its source, in its candidate, and in both. */
export const phraseFulfilment: Metric<FulfilmentItem, FulfilmentOptions, FulfilmentScores> = metric({
  name: "phraseFulfilment",
  rules: { match: oneOf("words", "substring") },
  scorer,
});

import { setImmediate } from "node:timers/promises";
import { checkText, invalidItem } from "./item.js";
import { type Metric, metric } from "./metric.js";
import { flag, isRecord } from "./options.js";
import type { SyncScorer } from "./scorer.js";
import { findPhrases, type Phrase } from "./text/phrases.js";

export interface CoverageItem {
  readonly candidate: string;
  /** A phrase that is listed twice must occur twice. */
  readonly phrases: readonly Phrase[];
}

export interface CoverageOptions {
  /** As in generation. @default false */
  readonly ignoreCase?: boolean;
}

/** Both shares are from 0 to 1, and 1 where nothing was asked for. */
export interface CoverageScores {
  /** `met / total`. */
  readonly score: number;
  readonly met: number;
  readonly total: number;
  /** Of the items that have phrases, the share that met them all. */
  readonly complete: number;
}

const WIDTH = 4;

const isText = (value: unknown) => typeof value === "string" && value.trim() !== "";
const isPhrase = (value: unknown) => isText(value) || (Array.isArray(value) && value.length > 0 && value.every(isText));

export function checkCoverageItem(item: CoverageItem, shape: string): number {
  if (!isRecord(item)) throw invalidItem("An item", shape, item);
  if (!Array.isArray(item.phrases)) throw invalidItem("phrases", "a list", item.phrases);
  for (const phrase of item.phrases) {
    if (!isPhrase(phrase)) throw invalidItem("A phrase", "some text, or a list of alternatives", phrase);
  }
  return checkText(item.candidate, "The candidate");
}

function rowOf({ candidate, phrases }: CoverageItem, ignoreCase: boolean): number[] {
  const met = findPhrases(candidate, phrases, { ignoreCase }).filter((match) => match.met).length;
  const asked = phrases.length > 0;
  return [met, phrases.length, Number(asked && met === phrases.length), Number(asked)];
}

export const share = (part: number, whole: number) => (whole === 0 ? 1 : part / whole);

/** How many required phrases a text contains as whole words. Generation uses the same test. */
export const phraseCoverage: Metric<CoverageItem, CoverageOptions, CoverageScores> = metric({
  name: "phraseCoverage",
  rules: { ignoreCase: flag },
  scorer: ({ ignoreCase = false }: CoverageOptions): SyncScorer<CoverageItem, CoverageScores> => ({
    name: "coverage",
    width: WIDTH,
    // The search runs on the event loop, so batches are small and yield to other work.
    batchSize: 2 ** 14,
    settings: () => ({ match: "words", case: ignoreCase ? "lc" : "mixed" }),
    check: (item) => checkCoverageItem(item, "{ candidate, phrases }"),
    referenceCount: () => 0,
    measure: async (items) => setImmediate(Float64Array.from(items.flatMap((item) => rowOf(item, ignoreCase)))),
    measureSync: (item) => Float64Array.from(rowOf(item, ignoreCase)),
    scores({ values, at }) {
      const [met = 0, total = 0, complete = 0, asked = 0] = values.subarray(at, at + WIDTH);
      return { score: share(met, total), met, total, complete: share(complete, asked) };
    },
    mainScores: ({ score }) => ({ coverage: score }),
  }),
});

// How well ranked phrases match the gold ones, and the cut-off at which they match best.
import { applyCutOff, type CutOff } from "./extractor.js";
import { keyOf } from "./words.js";

/** Counts are of the whole corpus, and so are the shares made from them. */
export interface Quality {
  readonly precision: number;
  readonly recall: number;
  readonly f1: number;
  readonly correct: number;
  readonly extracted: number;
  /** Gold phrases that their source holds. */
  readonly gold: number;
}

export interface Ranking {
  /** Best first. */
  readonly phrases: readonly { readonly score: number; readonly correct: boolean }[];
  readonly gold: number;
}

/** The keys of those phrases that the source holds as whole words, whatever their case and spacing. */
export function goldKeys(source: string, phrases: readonly string[]): Set<string> {
  const words = ` ${keyOf(source)} `;
  return new Set(phrases.map(keyOf).filter((key) => key !== "" && words.includes(` ${key} `)));
}

export function qualityOf(rankings: readonly Ranking[], cutOff: CutOff): Quality {
  const kept = rankings.flatMap(({ phrases }) => applyCutOff(phrases, cutOff));
  const [correct, extracted] = [kept.filter((phrase) => phrase.correct).length, kept.length];
  const gold = rankings.reduce((sum, ranking) => sum + ranking.gold, 0);
  const over = (whole: number) => (correct === 0 ? 0 : correct / whole);
  return { precision: over(extracted), recall: over(gold), f1: over((extracted + gold) / 2), correct, extracted, gold };
}

/** Coarse, so that the choice does not follow the noise of a few rows. */
const CUT_OFFS = {
  count: Array.from({ length: 30 }, (_, index): CutOff => ({ maxPhrases: index + 1 })),
  score: Array.from({ length: 49 }, (_, index): CutOff => ({ minScore: (index + 1) / 50 })),
};

export type CutOffKind = keyof typeof CUT_OFFS;

/** The cut-off of this kind with the best F1; of equals, the one nearest the start of its range. */
export function bestCutOff(rankings: readonly Ranking[], kind: CutOffKind): Quality & { readonly cutOff: CutOff } {
  return CUT_OFFS[kind]
    .map((cutOff) => ({ cutOff, ...qualityOf(rankings, cutOff) }))
    .reduce((best, next) => (next.f1 > best.f1 ? next : best));
}

// A caller's scorer. Its answers are checked here, so that a mistake in it is named as such, and remembered.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Scorer as AnyScorer, ScoredText } from "../search/scorer.js";
import { quote } from "../validate.js";

/** Judges candidate sentences, or whole outputs. */
export interface Scorer {
  readonly at: "sentence" | "output";
  /** A candidate is worth its mean log-probability plus this times the log of its score. Default 1. */
  readonly weight?: number;
  /** A candidate that scores less is taken only if all do. Default 0. */
  readonly floor?: number;
  /** A score from 0 to 1 for each item. */
  score(items: readonly ScoredText[]): readonly OwnScore[] | Promise<readonly OwnScore[]>;
}

type OwnScore = number | { readonly score: number; readonly details?: unknown };

/** What one of the caller's scorers said of the output, or of one of its sentences. */
export interface GivenScore {
  /** Its place in `scorers`. */
  readonly scorer: number;
  readonly text: string;
  readonly score: number;
  readonly details?: unknown;
}

const isWithin = (value: unknown, most: number): boolean => typeof value === "number" && value >= 0 && value <= most;

export function isScorer(value: unknown): boolean {
  const { at, weight = 1, floor = 0, score } = (value ?? {}) as Partial<Scorer>;
  return (
    (at === "sentence" || at === "output") &&
    typeof score === "function" &&
    isWithin(weight, 1000) &&
    isWithin(floor, 1)
  );
}

/** For one request. */
export function ownScorer(scorer: Scorer): AnyScorer {
  const known = new Map<string, { score: number; details?: unknown }>();
  const keyOf = ({ before, text, label }: ScoredText) => JSON.stringify([before, text, label]);
  return {
    at: scorer.at,
    weight: scorer.weight,
    floor: scorer.floor,
    async score(items) {
      const fresh = [...new Map(items.map((item) => [keyOf(item), item]))].filter(([key]) => !known.has(key));
      const given = fresh.length > 0 ? await scorer.score(fresh.map(([, item]) => item)) : [];
      const scores = Array.isArray(given)
        ? Array.from(given, (each) => (typeof each === "object" && each ? each : { score: each }))
        : [];
      if (scores.length !== fresh.length || !scores.every(({ score }) => isWithin(score, 1))) {
        throw new SteerbeamError(
          "INVALID_SCORER",
          `A scorer must give a score from 0 to 1 for each of the ${fresh.length} items, but gave ${quote(given)}.`,
        );
      }
      for (const [at, { score, details }] of scores.entries()) {
        known.set(fresh[at]![0], details === undefined ? { score } : { score, details });
      }
      return items.map((item) => known.get(keyOf(item))!);
    },
  };
}

import { MAX_TABLE_SIDE, productLimit } from "./limits.js";
import { type TextMetric, textMetric } from "./metric.js";
import { oneOf } from "./options.js";
import type { Sums } from "./scorer.js";
import { NATIVE_BATCH_SIZE, textScorer, wordCount } from "./text-scorer.js";
import { SPLIT_AT_SPACES } from "./warnings.js";

export interface EditDistanceOptions {
  /** Unicode code points, or words between white space. @default "character" */
  readonly unit?: "character" | "word";
}

/** With several references, the best distance and the best similarity. For a corpus, their means. */
export interface EditScores {
  /** Insertions, deletions and substitutions. */
  readonly distance: number;
  /** 1 - distance / the longer length, and 1 for two empty sequences. */
  readonly similarity: number;
  /** The sum of the distances. */
  readonly totalEdits: number;
}

export function editScores({ values, at, count }: Sums): EditScores {
  return { distance: values[at]! / count, similarity: values[at + 1]! / count, totalEdits: values[at]! };
}

/** Levenshtein distance, equal to RapidFuzz's. */
export const editDistance: TextMetric<EditDistanceOptions, EditScores> = textMetric({
  name: "editDistance",
  rules: { unit: oneOf("character", "word") },
  scorer: ({ unit = "character" }: EditDistanceOptions) =>
    textScorer<EditScores>({
      name: "editDistance",
      width: 3,
      blankAt: 2,
      // Short pairs are so quick that the usual batch would not hide the cost of waking a thread.
      batchSize: 2 * NATIVE_BATCH_SIZE,
      kernel: { kind: "edits", words: unit === "word" },
      limit: {
        sizeOf: unit === "word" ? wordCount("whitespace") : (text) => text.length,
        check: productLimit("Edit distance", MAX_TABLE_SIDE, `${unit}s`),
      },
      warnings: unit === "word" ? [SPLIT_AT_SPACES] : [],
      settings: () => ({ unit }),
      scores: editScores,
      mainScores: ({ distance }) => ({ [unit === "word" ? "wordEditDistance" : "editDistance"]: distance }),
    }),
});

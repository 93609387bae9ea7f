import type { DraftSentence } from "../search/draft.js";

export interface PlannedSentence {
  readonly text: string;
  /** The label that the plan asked for. */
  readonly label: string;
  /** The label that the guide finds likeliest. */
  readonly predicted: string;
  /** The guide's probability of `label`. */
  readonly probability: number;
  readonly met: boolean;
}

/** `text` is the sentence's own, cleaned up. */
export function planned({ label, labels }: DraftSentence, text: string): PlannedSentence {
  const [predicted] = Object.entries(labels).reduce((best, entry) => (entry[1] > best[1] ? entry : best));
  return { text: text.trim(), label, predicted, probability: labels[label] ?? 0, met: predicted === label };
}

// What a plan needs of a guide, whoever made it.
import { SteerbeamError } from "@steerbeam/core-native";
import { checkSentences } from "../heads/labels/examples.js";
import type { LabelProbabilities } from "../search/tree.js";
import { quote } from "../validate.js";

/** Gives each sentence's probability under each label. */
export type GuideFunction = (
  sentences: readonly string[],
) => readonly LabelProbabilities[] | Promise<readonly LabelProbabilities[]>;

export interface Guide extends AsyncDisposable {
  readonly labels: readonly string[];
  /** For each label, words with which its sentences typically start, best first. A trained guide has them. */
  readonly openers?: Readonly<Record<string, readonly string[]>>;
  classify(sentences: readonly string[]): Promise<LabelProbabilities[]>;
  dispose(): Promise<void>;
}

/** `probabilities` gives a row for each sentence, in the order of the labels. */
export function guideOf(
  labels: readonly string[],
  dispose: () => Promise<void>,
  probabilities: (sentences: readonly string[]) => Promise<number[][]>,
): Guide {
  return {
    labels,
    async classify(sentences) {
      checkSentences(sentences, "classify");
      return (await probabilities(sentences)).map((row) => Object.fromEntries(row.map((p, id) => [labels[id], p])));
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  };
}

export function isGuide(value: unknown): boolean {
  const { labels, classify } = (value ?? {}) as Partial<Guide>;
  return typeof value === "function" || (Array.isArray(labels) && typeof classify === "function");
}

function checkLabels(plan: readonly string[], known: readonly string[]): void {
  const unknown = plan.find((label) => !known.includes(label));
  if (unknown === undefined) return;
  throw new SteerbeamError(
    "UNKNOWN_LABEL",
    `The guide has no label ${quote(unknown)}. Write the plan with its labels: ${known.join(" | ")}.`,
  );
}

/** A function shows its labels only when it is called, and is checked then. */
export function checkPlan(plan: readonly string[], guide: Guide | GuideFunction): void {
  if (typeof guide !== "function") checkLabels(plan, guide.labels);
}

const isVerdict = (verdict: unknown): boolean =>
  typeof verdict === "object" &&
  verdict !== null &&
  Object.values(verdict).every((value) => typeof value === "number" && value >= 0 && value <= 1);

/** The guide as a function whose answers can be relied on. */
export function checkedGuide(plan: readonly string[], guide: Guide | GuideFunction) {
  return async (sentences: readonly string[]): Promise<readonly LabelProbabilities[]> => {
    const verdicts = await (typeof guide === "function" ? guide(sentences) : guide.classify(sentences));
    if (!Array.isArray(verdicts) || verdicts.length !== sentences.length || !verdicts.every(isVerdict)) {
      throw new SteerbeamError(
        "INVALID_GUIDE",
        `A guide must give one object for each of the ${sentences.length} sentences, from labels to probabilities in 0 to 1.`,
      );
    }
    for (const verdict of verdicts) checkLabels(plan, Object.keys(verdict));
    return verdicts;
  };
}

// What a plan needs of a guide, whoever made it.
import { SteerbeamError } from "@steerbeam/core-native";
import type { DraftSentence } from "../search/draft.js";
import type { ScoredText, Scorer } from "../search/scorer.js";
import { checkSentences, quote } from "../validate.js";

/** A sentence's probability under each label. */
export type LabelProbabilities = Readonly<Record<string, number>>;

/** Gives each sentence's probability under each label. */
export type GuideFunction = (
  sentences: readonly string[],
) => readonly LabelProbabilities[] | Promise<readonly LabelProbabilities[]>;

export interface Guide extends AsyncDisposable {
  readonly labels: readonly string[];
  /** For each label, words with which its sentences typically start, best first. A trained guide has them. */
  readonly openers?: Readonly<Record<string, readonly string[]>>;
  classify(sentences: readonly string[]): Promise<LabelProbabilities[]>;
  /**
   * A sentence's probabilities where it follows some others, from what `classify` says of each. A guide has this if it
   * was trained on enough whole texts.
   */
  inContext?(own: LabelProbabilities, before: readonly LabelProbabilities[]): LabelProbabilities;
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

async function classify(guide: Guide | GuideFunction, sentences: readonly string[]) {
  const verdicts = await (typeof guide === "function" ? guide(sentences) : guide.classify(sentences));
  if (Array.isArray(verdicts) && verdicts.length === sentences.length && verdicts.every(isVerdict)) return verdicts;
  throw new SteerbeamError(
    "INVALID_GUIDE",
    `A guide must give one object for each of the ${sentences.length} sentences, from labels to probabilities in 0 to 1.`,
  );
}

const unspaced = (text: string): string => text.replace(/\s+/g, "");

/** For one request. A score is the probability of the item's label, and its details are those of all the labels. */
export function guideScorer(
  plan: readonly string[],
  guide: Guide | GuideFunction,
  weight: number,
  newest: boolean,
): Scorer {
  const known = new Map<string, LabelProbabilities>();
  /** For each text so far, the verdicts on its sentences. */
  const histories = new Map<string, LabelProbabilities[]>();
  const verdictOn = ({ before, text }: ScoredText): LabelProbabilities => {
    const own = known.get(text)!;
    if (typeof guide === "function" || !guide.inContext) return own;
    const earlier = histories.get(unspaced(before)) ?? [];
    histories.set(unspaced(before + text), [...earlier, own]);
    return guide.inContext(own, earlier);
  };
  return {
    at: "sentence",
    weight,
    labels: true,
    forgets: newest,
    async score(items) {
      const unknown = [...new Set(items.map(({ text }) => text))].filter((text) => !known.has(text));
      for (const [index, verdict] of (unknown.length > 0 ? await classify(guide, unknown) : []).entries()) {
        checkLabels(plan, Object.keys(verdict));
        known.set(unknown[index]!, verdict);
      }
      return items.map(verdictOn).map((details, at) => ({ score: details[items[at]!.label!] ?? 0, details }));
    },
  };
}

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
export function planned({ label, scores }: DraftSentence, text: string): PlannedSentence {
  const { details: labels } = [...scores].find(([scorer]) => scorer.labels)![1] as { details: LabelProbabilities };
  const [predicted] = Object.entries(labels).reduce((best, entry) => (entry[1] > best[1] ? entry : best));
  return { text: text.trim(), label, predicted, probability: labels[label] ?? 0, met: predicted === label };
}

// Labelled sentences, and whether there are enough to learn from.
import { SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../../validate.js";
import { countsOf } from "../math.js";

export interface Example {
  readonly sentence: string;
  readonly label: string;
}

/** The sentences of one text, in order. */
export type Passage = readonly Example[];

const FEWEST_EXAMPLES = 10;
const FEWEST_PER_LABEL = 3;
/** A column with more values than this is not one of labels. */
const MOST_LABELS = 100;

const listed = (items: readonly string[]) =>
  items.slice(0, 10).join(", ") + (items.length > 10 ? ` and ${items.length - 10} more` : "");

/** The labels, sorted. Throws if there are too few examples to learn them from. */
export function labelsToLearn(passages: readonly Passage[]): string[] {
  const examples = passages.flat();
  const counts = countsOf(examples.map(({ label }) => label));
  const labels = [...counts.keys()].sort();
  if (labels.length === 1) {
    throw new SteerbeamError(
      "TOO_FEW_LABELS",
      `Every sentence has the label ${quote(labels[0])}, so there is nothing to tell apart. Add sentences with another label.`,
    );
  }
  if (examples.length < FEWEST_EXAMPLES) {
    throw new SteerbeamError(
      "TOO_FEW_EXAMPLES",
      `Training needs at least ${FEWEST_EXAMPLES} labelled sentences, and got ${examples.length}. Ten for each label is a good start.`,
    );
  }
  const rare = labels.filter((label) => counts.get(label)! < FEWEST_PER_LABEL);
  if (rare.length > 0) {
    throw new SteerbeamError(
      "TOO_FEW_EXAMPLES",
      `Each label needs at least ${FEWEST_PER_LABEL} sentences, but ${listed(rare.map((label) => `${quote(label)} has ${counts.get(label)}`))}. ` +
        "Add sentences, check the label's spelling, or leave it out.",
    );
  }
  if (labels.length > MOST_LABELS) {
    throw new SteerbeamError(
      "TOO_MANY_LABELS",
      `The sentences have ${labels.length} labels, and the limit is ${MOST_LABELS}. Merge some.`,
    );
  }
  return labels;
}

export function checkTestLabels(test: readonly Passage[], labels: readonly string[]): void {
  const unknown = test.flat().find(({ label }) => !labels.includes(label));
  if (unknown === undefined) return;
  throw new SteerbeamError(
    "UNKNOWN_LABEL",
    `The test sentences have the label ${quote(unknown.label)}, and the training sentences only ${labels.join(", ")}.`,
  );
}

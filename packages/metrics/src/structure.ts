import { measureTexts, measureTextsSync, SteerbeamError } from "@steerbeam/core-native";
import { type EditScores, editScores } from "./edit-distance.js";
import { invalidItem, type TextItem } from "./item.js";
import { MAX_TABLE_SIDE, productLimit } from "./limits.js";
import { type Metric, metric } from "./metric.js";
import { isRecord, oneOf } from "./options.js";
import type { SyncScorer } from "./scorer.js";
import { NATIVE_BATCH_SIZE } from "./text-scorer.js";
import { EMPTY_CANDIDATE, EMPTY_REFERENCE } from "./warnings.js";

/** A label for each sentence of a text, and the sequences of labels that it should have. */
export interface StructureItem {
  readonly candidate: readonly string[];
  readonly references: readonly (readonly string[])[];
}

export interface StructureOptions {
  /** "segment" first merges each run of one label, on both sides. @default "sentence" */
  readonly unit?: "sentence" | "segment";
}

const MAX_LABELS = 1_000_000;
const checkLengths = productLimit("Edit distance", MAX_TABLE_SIDE, "labels");
const KERNEL = { kind: "edits", words: true } as const;

function checkLabels(labels: unknown, field: string): number {
  if (!Array.isArray(labels) || labels.findIndex((label) => typeof label !== "string") !== -1) {
    throw invalidItem(field, "a list of labels", labels);
  }
  if (labels.length <= MAX_LABELS) return labels.length;
  const message = `${field} has ${labels.length} labels, and the limit is ${MAX_LABELS}. Score it in parts.`;
  throw new SteerbeamError("TEXT_TOO_LONG", message);
}

function check(item: StructureItem): number {
  if (!isRecord(item)) throw invalidItem("An item", "{ candidate, references }", item);
  if (!Array.isArray(item.references) || item.references.length === 0) {
    throw invalidItem("references", "a list of one or more lists of labels", item.references);
  }
  const candidate = checkLabels(item.candidate, "The candidate");
  const references = Array.from(item.references, (reference) => checkLabels(reference, "A reference"));
  checkLengths(candidate, references);
  return references.reduce((size, length) => size + length, candidate);
}

/** Encodes each label as a number, so that a label with a space in it is still one word. */
function asWords({ candidate, references }: StructureItem, mergeRuns: boolean): TextItem {
  const numbers = new Map<string, number>();
  const encode = (labels: readonly string[]) =>
    labels
      .filter((label, index) => !mergeRuns || label !== labels[index - 1])
      .map((label) => numbers.get(label) ?? numbers.set(label, numbers.size).size - 1)
      .join(" ");
  return { candidate: encode(candidate), references: references.map(encode) };
}

/** Edit distance over labels: the structure similarity and total edits of Shen et al. (2022). */
export const structureSimilarity: Metric<StructureItem, StructureOptions, EditScores> = metric({
  name: "structureSimilarity",
  rules: { unit: oneOf("sentence", "segment") },
  scorer({ unit = "sentence" }: StructureOptions): SyncScorer<StructureItem, EditScores> {
    const encode = (item: StructureItem) => asWords(item, unit === "segment");
    return {
      name: "structure",
      width: 3,
      batchSize: NATIVE_BATCH_SIZE / 4,
      settings: () => ({ unit }),
      check,
      referenceCount: (item) => item.references.length,
      targets: (item) => item.references.map((labels) => JSON.stringify(labels)),
      warnings: [
        { ...EMPTY_CANDIDATE, applies: ({ candidate }) => candidate.length === 0 },
        { ...EMPTY_REFERENCE, applies: ({ references }) => references.some(({ length }) => length === 0) },
      ],
      measure: (items, threads) => measureTexts(KERNEL, items.map(encode), threads),
      measureSync: (item) => measureTextsSync(KERNEL, [encode(item)]),
      scores: editScores,
      mainScores: ({ similarity }) => ({ [unit === "segment" ? "segmentStructure" : "structure"]: similarity }),
    };
  },
});

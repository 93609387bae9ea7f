import { type Measure, measureTexts, measureTextsSync, prepareMeasure } from "@steerbeam/core-native";
import { checkItem, type TextItem } from "./item.js";
import type { Scorer, SyncScorer } from "./scorer.js";

export interface TextScorer<Scores> extends SyncScorer<TextItem, Scores> {
  prepare(references: readonly string[]): (candidate: string) => Float64Array;
}

/** A few milliseconds of work: enough to hide the cost of dispatch to a thread, and little enough to stay in the cache. */
export const NATIVE_BATCH_SIZE = 2 ** 18;

export type Preprocess = (text: string) => string;

interface Definition<Scores>
  extends Pick<Scorer<TextItem, Scores>, "name" | "width" | "settings" | "scores" | "mainScores" | "warning"> {
  readonly kernel: Measure;
  /** Steps that need Unicode's tables, which V8 has and the addon does not. */
  readonly preprocess?: Preprocess | undefined;
  /** Runs after `preprocess`. */
  readonly preprocessCandidate?: Preprocess | undefined;
}

/** Composes the given steps, in order. */
export function inOrder(...steps: readonly (Preprocess | false | undefined)[]): Preprocess | undefined {
  const given = steps.filter((step) => typeof step === "function");
  return given.length > 1 ? (text) => given.reduce((done, step) => step(done), text) : given[0];
}

const unchanged: Preprocess = (text) => text;

/** A scorer of texts whose statistics come from the addon. */
export function textScorer<Scores>(definition: Definition<Scores>): TextScorer<Scores> {
  const { name, width, settings, scores, mainScores, warning, kernel, preprocess = unchanged } = definition;
  const forCandidate = inOrder(definition.preprocess, definition.preprocessCandidate) ?? unchanged;
  const preprocessed = (items: readonly TextItem[]) =>
    forCandidate === unchanged
      ? items
      : items.map((item) => ({ candidate: forCandidate(item.candidate), references: item.references.map(preprocess) }));
  return {
    name,
    width,
    batchSize: NATIVE_BATCH_SIZE,
    settings,
    scores,
    mainScores,
    warning,
    check: checkItem,
    referenceCount: (item) => item.references.length,
    measure: (items, threads) => measureTexts(kernel, preprocessed(items), threads),
    measureSync: (item) => measureTextsSync(kernel, preprocessed([item])),
    prepare(references) {
      const measure = prepareMeasure(kernel, references.map(preprocess));
      return (candidate) => measure(forCandidate(candidate));
    },
  };
}

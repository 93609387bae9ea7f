import {
  type Measure,
  measureTexts,
  measureTextsSync,
  prepareMeasure,
  type Splitting,
  splitTokens,
} from "@steerbeam/core-native";
import { checkItem, type TextItem } from "./item.js";
import { ALWAYS_ALLOWED, type Limit } from "./limits.js";
import type { Scorer, SyncScorer, WarningRule } from "./scorer.js";
import { EMPTY_CANDIDATE, EMPTY_REFERENCE } from "./warnings.js";

export interface TextScorer<Scores> extends SyncScorer<TextItem, Scores> {
  prepare(references: readonly string[]): (candidate: string) => Float64Array;
}

/** A few milliseconds of work: enough to hide the cost of dispatch to a thread, and little enough to stay in the cache. */
export const NATIVE_BATCH_SIZE = 2 ** 18;

export type Preprocess = (text: string) => string;

type Shared<Scores> = Scorer<TextItem, Scores>;

interface Definition<Scores>
  extends Pick<Shared<Scores>, "name" | "width" | "settings" | "scores" | "mainScores">,
    Partial<Pick<Shared<Scores>, "batchSize" | "warnings">> {
  readonly kernel: Measure;
  /** The statistic that is 0 if no text of the item is blank. Reading each text here costs as much as a fast kernel. */
  readonly blankAt?: number;
  /** Steps that need Unicode's tables, which V8 has and the addon does not. */
  readonly preprocess?: Preprocess | undefined;
  /** These run after `preprocess`. */
  readonly preprocessCandidate?: Preprocess | undefined;
  readonly preprocessReference?: Preprocess | undefined;
  /** `sizeOf` measures a text after `preprocess`. */
  readonly limit?: { sizeOf(text: string): number; readonly check: Limit };
}

/** Composes the given steps, in order. */
export function inOrder(...steps: readonly (Preprocess | false | undefined)[]): Preprocess | undefined {
  const given = steps.filter((step) => typeof step === "function");
  return given.length > 1 ? (text) => given.reduce((done, step) => step(done), text) : given[0];
}

export const wordCount = (splitting: Splitting) => (text: string) => splitTokens(text, splitting).length;

const unchanged: Preprocess = (text) => text;

function blankWarnings(blankAt: number | undefined): WarningRule<TextItem>[] {
  const rules = [EMPTY_CANDIDATE, EMPTY_REFERENCE];
  if (blankAt === undefined) return rules;
  return rules.map((rule) => ({
    ...rule,
    applies: (item, values, at) => values[at + blankAt]! > 0 && rule.applies(item, values, at),
  }));
}

/** A scorer of texts whose statistics come from the addon. */
export function textScorer<Scores>(definition: Definition<Scores>): TextScorer<Scores> {
  const { name, width, settings, scores, mainScores, kernel, limit, blankAt, preprocess = unchanged } = definition;
  const forCandidate = inOrder(definition.preprocess, definition.preprocessCandidate) ?? unchanged;
  const forReference = inOrder(definition.preprocess, definition.preprocessReference) ?? unchanged;
  const preprocessed = (items: readonly TextItem[]) =>
    forCandidate === unchanged && forReference === unchanged
      ? items
      : items.map((item) => ({
          candidate: forCandidate(item.candidate),
          references: item.references.map(forReference),
        }));
  return {
    name,
    width,
    batchSize: definition.batchSize ?? NATIVE_BATCH_SIZE,
    settings,
    scores,
    mainScores,
    warnings: [...blankWarnings(blankAt), ...(definition.warnings ?? [])],
    check(item) {
      const size = checkItem(item);
      if (limit && size * item.references.length >= ALWAYS_ALLOWED) {
        const sizeOf = (text: string) => limit.sizeOf(preprocess(text));
        limit.check(sizeOf(item.candidate), item.references.map(sizeOf));
      }
      return size;
    },
    referenceCount: (item) => item.references.length,
    targets: (item) => item.references,
    measure: (items, threads) => measureTexts(kernel, preprocessed(items), threads),
    measureSync: (item) => measureTextsSync(kernel, preprocessed([item])),
    prepare(references) {
      const measure = prepareMeasure(kernel, references.map(forReference));
      return (candidate) => measure(forCandidate(candidate));
    },
  };
}

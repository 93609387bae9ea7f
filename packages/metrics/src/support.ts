// Whether a text says only what its source says.
import { setImmediate } from "node:timers/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { checkText, invalidItem } from "./item.js";
import { type CorpusMetric, corpusMetric, type Definition, scorerFor } from "./metric.js";
import { isRecord, withMethods } from "./options.js";
import { itemResult, signatureOf } from "./results.js";
import type { MetricResult, Scorer } from "./scorer.js";
import { gramsOf, SourceIndex, wordsOf } from "./text/evidence.js";
import { factsIn, KnownFacts } from "./text/facts.js";
import { splitSentences } from "./text/sentences.js";
import { type Entailment, verdictsOn } from "./text/support.js";
import { EMPTY_CANDIDATE } from "./warnings.js";

export interface SupportItem {
  readonly source: string;
  readonly candidate: string;
}

export interface SupportOptions {
  /** A model from `loadChecker`, or `overlap` for none. */
  readonly checker: Entailment | "overlap";
}

/** Each is from 0 to 1. A corpus pools its items' sentences, facts and 4-grams. */
export interface SupportScores {
  /** The mean of the sentences' scores. NaN with no sentence, as is `supported`. */
  readonly score: number;
  /** The share of the sentences that pass. */
  readonly supported: number;
  /** The share of the numbers, weekdays, months and names that the source lacks. */
  readonly novelFacts: number;
  /** The share of the runs of four words that the source has. */
  readonly copied: number;
}

const WIDTH = 7;
/** A text of more is no summary or answer, and a model would take minutes over it. */
const MOST_SENTENCES = 2000;

async function rowOf({ source, candidate }: SupportItem, model: Entailment | undefined): Promise<number[]> {
  const verdicts = await verdictsOn(new SourceIndex(source), splitSentences(candidate), model);
  const [facts, known] = [factsIn(candidate), new KnownFacts([source])];
  const [grams, sourceGrams] = [gramsOf(wordsOf(candidate), 4), new Set(gramsOf(wordsOf(source), 4))];
  return [
    verdicts.length,
    verdicts.reduce((sum, { score }) => sum + score, 0),
    verdicts.filter(({ supported }) => supported).length,
    facts.length,
    facts.filter((fact) => !known.holds(fact)).length,
    grams.length,
    grams.filter((gram) => sourceGrams.has(gram)).length,
  ];
}

function supportScorer({ checker }: SupportOptions): Scorer<SupportItem, SupportScores> {
  if (!checker) {
    throw new SteerbeamError(
      "INVALID_OPTION",
      'support needs a checker. Make one with loadChecker, or give "overlap".',
    );
  }
  const model = checker === "overlap" ? undefined : checker;
  return {
    name: "support",
    width: WIDTH,
    batchSize: 2 ** 14,
    settings: () => ({ checker: model?.name ?? "overlap" }),
    check(item) {
      if (!isRecord(item)) throw invalidItem("An item", "{ source, candidate }", item);
      const size = checkText(item.candidate, "The candidate") + checkText(item.source, "The source");
      if (splitSentences(item.candidate).length <= MOST_SENTENCES) return size;
      throw new SteerbeamError(
        "TEXT_TOO_LONG",
        `The candidate is over the limit of ${MOST_SENTENCES} sentences. Score it in parts.`,
      );
    },
    checkCorpus({ values }) {
      if (values[0] === 0)
        throw new SteerbeamError("NO_ITEMS", "Every candidate is empty, so there is no support to measure.");
    },
    referenceCount: () => 0,
    targets: ({ source }) => [source],
    async measure(items) {
      const rows = new Float64Array(items.length * WIDTH);
      for (const [index, item] of items.entries()) {
        await setImmediate();
        rows.set(await rowOf(item, model), index * WIDTH);
      }
      return rows;
    },
    scores({ values, at }) {
      const [sentences = 0, score = 0, supported = 0, facts = 0, novel = 0, grams = 0, copied = 0] =
        values.subarray(at);
      return {
        score: score / sentences,
        supported: supported / sentences,
        novelFacts: novel / Math.max(1, facts),
        copied: copied / Math.max(1, grams),
      };
    },
    mainScores: ({ score, ...others }) => ({ support: score, ...others }),
    warnings: [
      EMPTY_CANDIDATE,
      {
        code: "EMPTY_SOURCE",
        text: "an empty source, which supports nothing.",
        applies: ({ source }) => source.trim() === "",
      },
    ],
  };
}

const asModel = withMethods('a checker from loadChecker, or "overlap"', "entails");

const definition: Definition<SupportOptions, Scorer<SupportItem, SupportScores>> = {
  name: "support",
  rules: { checker: { ...asModel, accepts: (value) => value === "overlap" || asModel.accepts(value) } },
  scorer: supportScorer,
};

async function scoreItem(item: SupportItem, options: SupportOptions): Promise<MetricResult<SupportScores>> {
  const scorer = scorerFor(definition, options);
  scorer.check(item);
  return itemResult(scorer, item, signatureOf(scorer, "item", 0), await scorer.measure([item], 1));
}

/** How much of a text its source supports. Even one item is asynchronous, since a model may run. */
export const support: CorpusMetric<SupportItem, SupportOptions, SupportScores> &
  ((item: SupportItem, options: SupportOptions) => Promise<MetricResult<SupportScores>>) = Object.assign(
  scoreItem,
  corpusMetric(definition),
);

// The scores, each with a 95% bootstrap interval over rows.
import { goldKeys, keyOf } from "@steerbeam/decoding/internal";
import {
  type CorpusMetric,
  coco,
  type Interval,
  meteor,
  phraseFulfilment,
  type RougeScores,
  rouge,
  type TextItem,
  unigramF1,
} from "@steerbeam/metrics";
import { wordnet } from "@steerbeam/wordnet";
import { sum } from "../../tools/support/statistics.ts";
import { intervalOf, resamples } from "../support/bootstrap.ts";
import type { Labelled, Output } from "./types.ts";

export interface Estimate extends Interval {
  readonly value: number;
}

export interface Figure {
  readonly label: string;
  score(outputs: readonly Output[]): Promise<Estimate>;
  /** Paired, row by row. */
  difference(outputs: readonly Output[], baseline: readonly Output[]): Promise<Estimate>;
}

const itemsOf = (outputs: readonly Output[]) =>
  outputs.map(({ text, reference }) => ({ candidate: text, references: [reference] }));

/** `name` is the figure's key among the metric's intervals. */
function figure<Options extends object, Scores>(
  label: string,
  metric: CorpusMetric<TextItem, Options, Scores>,
  options: Options,
  name: string,
  pick: (scores: Scores) => number,
): Figure {
  return {
    label,
    async score(outputs) {
      const result = await metric.corpus(itemsOf(outputs), { ...options, bootstrap: true, threads: 1 });
      return { value: pick(result), ...result.intervals![name]! };
    },
    async difference(outputs, baseline) {
      const { differences } = await metric.compare(itemsOf(outputs), itemsOf(baseline), { ...options, threads: 1 });
      const { difference, low, high } = differences[name]!;
      return { value: difference, low, high };
    },
  };
}

const QUESTIONS = { tokenizer: "13a", lowercase: true } as const;
const rougeFigure = (label: string, name: keyof RougeScores) =>
  figure(label, rouge, { stem: true, splitSentences: true }, name, (scores) => scores[name]!.f1);

export const FIGURES = {
  cocoRougeL: figure("ROUGE-L", coco, QUESTIONS, "coco.rougeL", (scores) => scores.rougeL),
  bleu4: figure("BLEU-4", coco, QUESTIONS, "coco.bleu4", (scores) => scores.bleu4),
  meteor: figure("METEOR", meteor, { synonyms: wordnet }, "meteor", (scores) => scores.score),
  unigramF1: figure("unigram F1", unigramF1, {}, "unigramF1", (scores) => scores.f1),
  rouge1: rougeFigure("ROUGE-1", "rouge1"),
  rouge2: rougeFigure("ROUGE-2", "rouge2"),
  rougeL: rougeFigure("ROUGE-L, stemmed", "rougeL"),
  rougeLsum: rougeFigure("ROUGE-Lsum", "rougeLsum"),
};
export type FigureName = keyof typeof FIGURES;

export type Fulfilment = Awaited<ReturnType<typeof phraseFulfilment.corpus>>;

/** How many of their gold phrases, or of their extracted ones, the outputs contain. */
export function fulfilmentOf(outputs: readonly Output[], field: "gold" | "extracted"): Promise<Fulfilment> {
  const items = outputs.map((output) => ({
    candidate: output.text,
    source: output.source,
    phrases: output[field] ?? [],
  }));
  return phraseFulfilment.corpus(items, { bootstrap: true, threads: 1 });
}

/** The first three are against the available gold phrases, and the last against all gold phrases. */
export type ExtractionScores = Record<"precision" | "recall" | "f1" | "f1OfAll", Estimate>;

export function extractionScores(examples: readonly Labelled[], extracted: readonly string[][]): ExtractionScores {
  const counts = examples.map(({ source, gold }, index) => {
    const [available, found] = [goldKeys(source, gold), extracted[index]!];
    const correct = found.filter((phrase) => available.has(keyOf(phrase))).length;
    return { correct, found: found.length, available: available.size, gold: gold.length };
  });
  const totalsOf = (rows: typeof counts) => {
    const total = (name: keyof (typeof counts)[number]) => sum(rows.map((row) => row[name]));
    return { correct: total("correct"), found: total("found"), available: total("available"), gold: total("gold") };
  };
  const [totals, samples] = [totalsOf(counts), resamples(counts, 1000).map(totalsOf)];
  const estimate = (statistic: (of: typeof totals) => number): Estimate => ({
    value: statistic(totals),
    ...intervalOf(samples.map(statistic)),
  });
  return {
    precision: estimate(({ correct, found }) => correct / found),
    recall: estimate(({ correct, available }) => correct / available),
    f1: estimate(({ correct, found, available }) => (2 * correct) / (found + available)),
    f1OfAll: estimate(({ correct, found, gold }) => (2 * correct) / (found + gold)),
  };
}

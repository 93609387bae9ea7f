// BERTScore (Zhang et al. 2020): each token is paired with the most similar token of the other text.
import { setImmediate } from "node:timers/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { bertScoreModel } from "./bertscore-models.js";
import { checkItem, type TextItem } from "./item.js";
import { type CorpusMetric, corpusMetric, type Definition, scorerFor } from "./metric.js";
import { flag, isRecord, numberBetween, withMethods } from "./options.js";
import { itemResult, signatureOf } from "./results.js";
import { type MetricResult, meanPrecisionRecall, type PrecisionRecall, type Scorer } from "./scorer.js";
import { strip } from "./tokenizers.js";
import { EMPTY_CANDIDATE, EMPTY_REFERENCE } from "./warnings.js";

/** A model that gives a vector for each token. `loadEmbedder` of `steerbeam` makes one. */
export interface TokenEmbedder {
  readonly name: string;
  /** How many of the model's layers it runs. */
  readonly layer: number;
  readonly precision: string;
  /** The ids, with the special tokens, and how many more the model's limit cut off. */
  tokenize(text: string): Promise<{ readonly ids: Int32Array; readonly dropped: number }>;
  /** `[tokens, width]` for each sequence. */
  embedTokens(sequences: readonly Int32Array[]): Promise<Float32Array[]>;
}

export interface BertScoreOptions {
  readonly embedder: TokenEmbedder;
  /** Weighs tokens by their rarity among all the references. A corpus is then held in memory. @default false */
  readonly idf?: boolean;
  /** Maps a baseline to 0: the published English one for `true`, or your own. @default false */
  readonly rescale?: boolean | PrecisionRecall;
}

const KEYS = ["precision", "recall", "f1"] as const;

/** Precision, recall, F1, and whether a text was cut. */
const WIDTH = 4;

/** Tokens to compare before yielding to the event loop. */
const TOKENS_PER_TURN = 16;

interface Embedded {
  /** Normalised to unit length. */
  readonly vectors: readonly Float32Array[];
  readonly weights: readonly number[];
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

function unitVectors(states: Float32Array, tokens: number): Float32Array[] {
  const width = states.length / tokens;
  return Array.from({ length: tokens }, (_, token) => {
    const vector = states.subarray(token * width, (token + 1) * width);
    const length = Math.sqrt(dot(vector, vector)) || 1;
    return vector.map((value) => value / length);
  });
}

function weightedMean(values: Float64Array, weights: readonly number[]): number {
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return total === 0 ? 0 : weights.reduce((sum, weight, index) => sum + weight * values[index]!, 0) / total;
}

/** Special tokens have zero weight, but may still be another token's best match. */
async function matchGreedily(candidate: Embedded, reference: Embedded): Promise<PrecisionRecall> {
  const forCandidate = new Float64Array(candidate.vectors.length).fill(-1);
  const forReference = new Float64Array(reference.vectors.length).fill(-1);
  for (const [i, vector] of candidate.vectors.entries()) {
    reference.vectors.forEach((other, j) => {
      const similarity = dot(vector, other);
      forCandidate[i] = Math.max(forCandidate[i]!, similarity);
      forReference[j] = Math.max(forReference[j]!, similarity);
    });
    if (i % TOKENS_PER_TURN === TOKENS_PER_TURN - 1) await setImmediate();
  }
  const precision = weightedMean(forCandidate, candidate.weights);
  const recall = weightedMean(forReference, reference.weights);
  return { precision, recall, f1: precision + recall === 0 ? 0 : (2 * precision * recall) / (precision + recall) };
}

function baselineOf({ embedder, rescale }: BertScoreOptions): PrecisionRecall {
  if (rescale !== true) return rescale || { precision: 0, recall: 0, f1: 0 };
  const tuned = bertScoreModel(embedder.name);
  if (tuned?.baseline && tuned.layer === embedder.layer) return tuned.baseline;
  throw new SteerbeamError(
    "CONFLICTING_OPTIONS",
    `No baseline is known for layer ${embedder.layer} of ${embedder.name}. Use a model such as roberta-large at its ` +
      "default layer, or give rescale a baseline of your own.",
  );
}

async function inverseFrequencies(
  items: readonly TextItem[],
  embedder: TokenEmbedder,
): Promise<(id: number) => number> {
  const references = items.flatMap((item) => item.references);
  const documents = new Map<number, number>();
  for (const reference of references) {
    const { ids } = await embedder.tokenize(strip(reference));
    for (const id of new Set(ids)) documents.set(id, (documents.get(id) ?? 0) + 1);
  }
  return (id) => Math.log((references.length + 1) / ((documents.get(id) ?? 0) + 1));
}

function bertScorer(options: BertScoreOptions): Scorer<TextItem, PrecisionRecall> {
  const { embedder, idf = false, rescale = false } = options;
  if (!embedder) throw new SteerbeamError("INVALID_OPTION", "bertScore needs an embedder. Make one with loadEmbedder.");
  const baseline = baselineOf(options);
  let weightOf = (_id: number) => 1;

  async function measureItem({ candidate, references }: TextItem, specials: Int32Array): Promise<number[]> {
    const encodings = await Promise.all([candidate, ...references].map((text) => embedder.tokenize(strip(text))));
    const states = await embedder.embedTokens(encodings.map(({ ids }) => ids));
    const [ours, ...theirs] = encodings.map(({ ids }, index) => ({
      vectors: unitVectors(states[index]!, ids.length),
      weights: Array.from(ids, (id) => (specials.includes(id) ? 0 : weightOf(id))),
    }));
    const best = { precision: -Infinity, recall: -Infinity, f1: -Infinity };
    for (const reference of theirs) {
      const empty = Math.min(ours!.vectors.length, reference.vectors.length) <= specials.length;
      const scores = empty ? undefined : await matchGreedily(ours!, reference);
      for (const key of KEYS) best[key] = Math.max(best[key], scores?.[key] ?? 0);
    }
    const rescaled = KEYS.map((key) => (best[key] - baseline[key]) / (1 - baseline[key]));
    return [...rescaled, Number(encodings.some(({ dropped }) => dropped > 0))];
  }

  async function fit(items: readonly TextItem[]): Promise<void> {
    weightOf = await inverseFrequencies(items, embedder);
  }

  return {
    name: "bertScore",
    width: WIDTH,
    batchSize: 256,
    settings: () => ({
      model: embedder.name,
      layer: embedder.layer,
      precision: embedder.precision,
      idf,
      rescale: typeof rescale === "boolean" ? rescale : KEYS.map((key) => rescale[key]).join(","),
    }),
    check: checkItem,
    referenceCount: (item) => item.references.length,
    targets: (item) => item.references,
    fit: idf ? fit : undefined,
    async measure(items) {
      const specials = (await embedder.tokenize("")).ids;
      const rows = new Float64Array(items.length * WIDTH);
      for (const [index, item] of items.entries()) rows.set(await measureItem(item, specials), index * WIDTH);
      return rows;
    },
    scores: (sums) => meanPrecisionRecall(sums, 0),
    mainScores: ({ f1 }) => ({ bertScore: f1 }),
    warnings: [
      EMPTY_CANDIDATE,
      EMPTY_REFERENCE,
      {
        code: "TEXT_CUT",
        text: `a text that was cut at the token limit of ${embedder.name}. BERTScore saw only its start.`,
        applies: (_, values, at) => values[at + WIDTH - 1] === 1,
      },
    ],
  };
}

const definition: Definition<BertScoreOptions, Scorer<TextItem, PrecisionRecall>> = {
  name: "bertScore",
  rules: {
    embedder: withMethods("an embedder from loadEmbedder", "tokenize", "embedTokens"),
    idf: flag,
    rescale: {
      expected: "true, false or a baseline { precision, recall, f1 }",
      accepts: (value) =>
        flag.accepts(value) || (isRecord(value) && KEYS.every((key) => numberBetween(-1, 1).accepts(value[key]))),
    },
  },
  scorer: bertScorer,
};

async function scoreItem(item: TextItem, options: BertScoreOptions): Promise<MetricResult<PrecisionRecall>> {
  const scorer = scorerFor(definition, options);
  scorer.check(item);
  await scorer.fit?.([item]);
  return itemResult(scorer, item, signatureOf(scorer, "item", item.references.length), await scorer.measure([item], 1));
}

/** BERTScore, equal to the bert_score package's. Even one item is asynchronous, since a model runs. */
export const bertScore: CorpusMetric<TextItem, BertScoreOptions, PrecisionRecall> &
  ((item: TextItem, options: BertScoreOptions) => Promise<MetricResult<PrecisionRecall>>) = Object.assign(
  scoreItem,
  corpusMetric(definition),
);

// How well a source supports a sentence: an entailment model's verdict on the evidence, blended with word overlap.
import { SteerbeamError } from "@steerbeam/core-native";
import { gramsOf, type Passage, type SourceIndex, stemOf, type TextSpan, wordsOf } from "./evidence.js";
import { ITEM_NUMBER } from "./facts.js";

/** A model of entailment. `loadChecker` of `steerbeam` makes one. */
export interface Entailment {
  readonly name: string;
  /** For each pair, the probability that the premise implies the hypothesis. */
  entails(pairs: readonly { readonly premise: string; readonly hypothesis: string }[]): Promise<readonly number[]>;
}

export interface Verdict {
  /** From 0 to 1. */
  readonly score: number;
  readonly supported: boolean;
  /** Whether it is a whole sentence of the source, word for word. */
  readonly copied: boolean;
  /** The source's sentences that it was checked against, in their order. */
  readonly evidence: readonly TextSpan[];
}

export const SUPPORTED = 0.5;
const MOST_EVIDENCE = 3;

/** The terms of the logistic blend. benchmarks/grounding fits them. */
export const BLEND = {
  model: { bias: -1.55, entailment: 0.32, words: 1.29, pairs: 0.75 },
  overlap: { bias: -2.91, entailment: 0, words: 2.03, pairs: 2.15 },
};

export type Features = Omit<typeof BLEND.model, "bias">;

export interface Examined {
  readonly evidence: readonly Passage[];
  readonly copied: boolean;
  /** Missing where the verdict needs none. */
  readonly features?: Features;
}

function shareIn(known: readonly string[], grams: readonly string[]): number {
  const held = new Set(known);
  return grams.filter((gram) => held.has(gram)).length / grams.length;
}

function logit(probability: number): number {
  const bounded = Math.min(Math.max(probability, 1e-3), 1 - 1e-3);
  return Math.log(bounded / (1 - bounded));
}

/** What a verdict is made from. With no `model`, entailment counts 0. */
export async function examine(
  source: SourceIndex,
  sentences: readonly string[],
  model?: Entailment,
): Promise<Examined[]> {
  const found = sentences.map((sentence) => {
    const hypothesis = sentence.replace(ITEM_NUMBER, "");
    const words = wordsOf(hypothesis);
    const original = source.originalOf(sentence) ?? source.originalOf(hypothesis);
    const copied = original !== undefined;
    const evidence = original ? [original] : source.cover(hypothesis, MOST_EVIDENCE).sort((a, b) => a.start - b.start);
    const premise = evidence.map(({ text }) => text).join(" ");
    return { hypothesis, premise, words, evidence, copied, open: !copied && evidence.length > 0 };
  });
  const asked = model
    ? found.filter(({ open }) => open).map(({ premise, hypothesis }) => ({ premise, hypothesis }))
    : [];
  const given = asked.length > 0 ? await model!.entails(asked) : [];
  if (!Array.isArray(given) || given.length !== asked.length || ![...given].every((each) => each >= 0 && each <= 1)) {
    throw new SteerbeamError(
      "INVALID_SCORER",
      `A checker must give a probability for each of the ${asked.length} pairs.`,
    );
  }
  const probabilities = given.values();
  return found.map(({ premise, words, evidence, copied, open }) => {
    if (!open) return { evidence, copied };
    const [stems, known] = [words.map(stemOf), wordsOf(premise).map(stemOf)];
    const size = Math.min(2, stems.length);
    const features = {
      entailment: model ? logit(probabilities.next().value!) : 0,
      words: shareIn(known, stems),
      pairs: shareIn(gramsOf(known, size), gramsOf(stems, size)),
    };
    return { evidence, copied, features };
  });
}

export function blended({ copied, features }: Examined, { bias, ...weights }: typeof BLEND.model): number {
  if (!features) return Number(copied);
  const sum = Object.entries(weights).reduce(
    (total, [name, weight]) => total + weight * features[name as keyof Features],
    bias,
  );
  return 1 / (1 + Math.exp(-sum));
}

export async function verdictsOn(
  source: SourceIndex,
  sentences: readonly string[],
  model?: Entailment,
): Promise<Verdict[]> {
  return (await examine(source, sentences, model)).map((examined) => {
    const score = blended(examined, model ? BLEND.model : BLEND.overlap);
    const evidence = examined.evidence.map(({ start, end }) => ({ start, end }));
    return { score, supported: score >= SUPPORTED, copied: examined.copied, evidence };
  });
}

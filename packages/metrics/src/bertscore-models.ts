// The layers that the authors of BERTScore chose, and their English baselines, from the bert_score package 0.3.13.
import type { PrecisionRecall } from "./scorer.js";

interface TunedModel {
  readonly layer: number;
  /** The mean scores of unrelated sentences, at that layer. */
  readonly baseline?: PrecisionRecall;
}

const MODELS = new Map<string, TunedModel>([
  ["roberta-large", { layer: 17, baseline: { precision: 0.83150584, recall: 0.8314941, f1: 0.83122575 } }],
  ["roberta-base", { layer: 10, baseline: { precision: 0.8146725, recall: 0.8146619, f1: 0.814463 } }],
  ["distilroberta-base", { layer: 5, baseline: { precision: 0.84732, recall: 0.84759504, f1: 0.8473319 } }],
  ["bert-base-uncased", { layer: 9, baseline: { precision: 0.35375935, recall: 0.3537393, f1: 0.35219112 } }],
  ["distilbert-base-uncased", { layer: 5, baseline: { precision: 0.6666034, recall: 0.66660464, f1: 0.66620487 } }],
  ["bert-large-uncased", { layer: 18 }],
  ["bert-base-multilingual-cased", { layer: 9 }],
  ["xlm-roberta-base", { layer: 9 }],
]);

/** The hub has since moved these models under their owners' names. */
const OWNER = /^(FacebookAI|google-bert|distilbert)\//;

export function bertScoreModel(name: string): TunedModel | undefined {
  return MODELS.get(name.replace(OWNER, ""));
}

import type { Passage } from "../labels/examples.js";
import { addWeightGradient, fitScaling, penalty, scoresOf } from "../labels/linear.js";
import {
  type Encoded,
  type Recipe,
  type TrainingOptions,
  type TrainingReport,
  type Trial,
  train,
} from "../labels/training.js";
import type { Objective } from "../optimisers.js";
import { logSumExp } from "../tagger/crf.js";
import { Ngrams } from "./ngrams.js";
import { learnOpeners } from "./openers.js";
import { GUIDE_FORMAT, guideFeatures, openersByLabel } from "./trained.js";

/** Beside the n-grams' length of 1. This and the penalty were chosen on held-out MReD sentences. */
const DENSE_LENGTH = 1;
const PENALTY = 0.2;

function crossEntropy(passages: readonly Encoded[], labels: number): Objective {
  const features = passages.flatMap((passage) => passage.features);
  const truth = passages.flatMap((passage) => passage.truth);
  return (weights, gradient) => {
    let loss = penalty(PENALTY, weights, gradient);
    for (const [index, sentence] of features.entries()) {
      const scores = scoresOf([sentence], weights, labels);
      const logTotal = logSumExp(scores);
      loss += logTotal - scores[truth[index]!]!;
      const slopes = scores.map((score, label) => Math.exp(score - logTotal) - Number(label === truth[index]));
      addWeightGradient([sentence], slopes, gradient);
    }
    return loss;
  };
}

/**
 * The factor on the scores that makes held-out sentences' labels likeliest. The penalty leaves a guide of few examples
 * too unsure, and the search would then hardly heed it. One doubt is added, lest a clean sheet make it certain.
 */
function sharpness(trials: readonly Trial[], labels: number): number {
  const cases = trials.flatMap(({ heldOut, parameters }) =>
    heldOut.flatMap(({ features, truth }) =>
      features.map((sentence, index) => ({ scores: scoresOf([sentence], parameters, labels), label: truth[index]! })),
    ),
  );
  const doubt = 1 / (cases.length + 1);
  const lossAt = (factor: number) =>
    cases.reduce((sum, { scores, label }) => {
      const target = (1 - doubt) * scores[label]! + (doubt * scores.reduce((a, b) => a + b)) / labels;
      return sum + logSumExp(scores.map((score) => factor * score)) - factor * target;
    }, 0);
  const factors = Array.from({ length: 33 }, (_, step) => 2 ** (step / 8 - 1));
  const losses = factors.map(lossAt);
  return factors[losses.indexOf(Math.min(...losses))]!;
}

const likeliest = (scores: Float64Array) => scores.indexOf(Math.max(...scores));

export const GUIDE_RECIPE: Recipe<{ labels: string[]; openers: string[][]; ngrams: string[] }> = {
  format: GUIDE_FORMAT,
  defaultModel: "intfloat/e5-small-v2",
  depth: 1 / 2,
  learner(examples, vectors, labels) {
    const scaling = fitScaling(vectors, DENSE_LENGTH);
    const ngrams = Ngrams.fit(examples.map(({ sentence }) => sentence));
    const count = labels.length;
    return {
      parameterCount: count * (scaling.means.length + ngrams.ngrams.length + 1),
      features: (sentences, encoded) =>
        sentences.map((sentence, index) => guideFeatures(sentence, encoded[index]!, scaling, ngrams)),
      objective: (passages) => crossEntropy(passages, count),
      predict: (features, weights) => features.map((sentence) => likeliest(scoresOf([sentence], weights, count))),
      finish(weights, trials) {
        const factor = sharpness(trials, count);
        return {
          settings: { labels, openers: learnOpeners(examples, labels), ngrams: [...ngrams.ngrams] },
          arrays: { ...scaling, rarities: ngrams.rarities, weights: Float32Array.from(weights, (w) => factor * w) },
        };
      },
    };
  },
};

/** Fewer would make poor folds, so their sentences are then held out singly. */
const FEWEST_WHOLE_PASSAGES = 10;

/** Trains a guide and saves it as `file`. */
export async function trainGuide(
  passages: readonly Passage[],
  file: string,
  options: TrainingOptions = {},
): Promise<TrainingReport> {
  const units = passages.length < FEWEST_WHOLE_PASSAGES ? passages.flat().map((example) => [example]) : passages;
  const { report, settings } = await train(GUIDE_RECIPE, units, file, options);
  return { ...report, openers: openersByLabel(settings) };
}

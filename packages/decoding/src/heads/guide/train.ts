import type { Passage } from "../labels/examples.js";
import { addWeightGradient, scoresOf } from "../labels/linear.js";
import { type Recipe, type TrainingOptions, type TrainingReport, type Trial, train } from "../labels/training.js";
import { argmax, logSumExp, softmax } from "../math.js";
import { fitContext } from "./context.js";
import { Ngrams } from "./ngrams.js";
import { learnOpeners } from "./openers.js";
import { GUIDE_FORMAT, guideFeatures, openersByLabel } from "./trained.js";

/**
 * Temperature scaling: the factor on the scores that makes held-out labels likeliest. Without it, the penalty leaves a
 * guide of few examples too unsure to steer a search. Labels are smoothed, since it may have made no errors.
 */
function calibrate(trials: readonly Trial[], labels: number): number {
  const cases = trials.flatMap(({ heldOut, parameters }) =>
    heldOut.flatMap(({ features, truth }) =>
      features.map((sentence, index) => ({ scores: scoresOf([sentence], parameters, labels), label: truth[index]! })),
    ),
  );
  const smoothing = 1 / (cases.length + 1);
  const lossAt = (factor: number) =>
    cases.reduce((sum, { scores, label }) => {
      const target = (1 - smoothing) * scores[label]! + (smoothing * scores.reduce((a, b) => a + b)) / labels;
      return sum + logSumExp(scores.map((score) => factor * score)) - factor * target;
    }, 0);
  const factors = Array.from({ length: 33 }, (_, step) => 2 ** (step / 8 - 1));
  const losses = factors.map(lossAt);
  return factors[losses.indexOf(Math.min(...losses))]!;
}

const RECIPE: Recipe<{ openers: string[][]; ngrams: string[]; contextual?: boolean }> = {
  format: GUIDE_FORMAT,
  defaultModel: "intfloat/e5-small-v2",
  depth: 1 / 2,
  vectorLength: 1,
  penalty: 0.2,
  learner(labels, width, examples) {
    const ngrams = Ngrams.fit(examples.map(({ sentence }) => sentence));
    const count = labels.length;
    return {
      parameterCount: count * (width + ngrams.ngrams.length + 1),
      features: (vectors, sentences) =>
        vectors.map((vector, index) => guideFeatures(vector, sentences[index]!, ngrams)),
      loss({ features, truth }, weights, gradient) {
        let crossEntropy = 0;
        for (const [index, sentence] of features.entries()) {
          const scores = scoresOf([sentence], weights, count);
          const logTotal = logSumExp(scores);
          crossEntropy += logTotal - scores[truth[index]!]!;
          const slopes = scores.map((score, label) => Math.exp(score - logTotal) - Number(label === truth[index]));
          addWeightGradient([sentence], slopes, gradient);
        }
        return crossEntropy;
      },
      predict: (features, weights) => features.map((sentence) => argmax(scoresOf([sentence], weights, count))),
      async finish(weights, trials) {
        const factor = calibrate(trials, count);
        const texts = trials.flatMap(({ heldOut, parameters }) =>
          heldOut.map(({ features, truth }) => ({
            rows: features.map((each) => softmax(scoresOf([each], parameters, count).map((score) => factor * score))),
            truth,
          })),
        );
        const context = await fitContext(texts, count);
        return {
          settings: {
            openers: learnOpeners(examples, labels),
            ngrams: [...ngrams.ngrams],
            contextual: Boolean(context),
          },
          arrays: {
            rarities: ngrams.rarities,
            weights: Float32Array.from(weights, (w) => factor * w),
            ...(context && { context }),
          },
        };
      },
    };
  },
};

/** Fewer passages would make poor folds, so single sentences are then held out. */
const FEWEST_WHOLE_PASSAGES = 10;

/** Trains a guide and saves it as `file`. */
export async function trainGuide(
  passages: readonly Passage[],
  file: string,
  options: TrainingOptions = {},
): Promise<TrainingReport> {
  const units = passages.length < FEWEST_WHOLE_PASSAGES ? passages.flat().map((example) => [example]) : passages;
  const { report, settings } = await train(RECIPE, units, file, options);
  return { ...report, openers: openersByLabel(report.labels, settings.openers) };
}

import { SteerbeamError } from "@steerbeam/core-native";
import type { Passage } from "../labels/examples.js";
import { addWeightGradient } from "../labels/linear.js";
import { type Recipe, type TrainingOptions, type TrainingReport, train } from "../labels/training.js";
import { bestPath, chainLoss } from "./crf.js";
import { chainOf, parameterCount, partsOf, TAGGER_FORMAT, taggerFeatures } from "./tagger.js";

const RECIPE: Recipe<object> = {
  format: TAGGER_FORMAT,
  defaultModel: "FacebookAI/roberta-base",
  depth: 2 / 3,
  vectorLength: 2,
  penalty: 1,
  learner: ({ length: count }, width) => ({
    parameterCount: parameterCount(count, width),
    features: taggerFeatures,
    loss({ features, truth }, parameters, gradient) {
      const { transitions, weights } = partsOf(gradient, count);
      const scores = new Float64Array(features.length * count);
      const loss = chainLoss(chainOf(features, parameters, count), truth, { scores, transitions });
      addWeightGradient(features, scores, weights);
      return loss;
    },
    predict: (features, parameters) => bestPath(chainOf(features, parameters, count)),
    finish: (parameters) => ({ settings: {}, arrays: { parameters: Float32Array.from(parameters) } }),
  }),
};

const FEWEST_PASSAGES = 5;

/** Trains a tagger and saves it as `file`. */
export async function trainTagger(
  passages: readonly Passage[],
  file: string,
  options: TrainingOptions = {},
): Promise<TrainingReport> {
  const texts = passages.filter((passage) => passage.length > 1).length;
  if (texts < FEWEST_PASSAGES) {
    throw new SteerbeamError(
      "TOO_FEW_EXAMPLES",
      `A tagger learns from the order of labels, so it needs at least ${FEWEST_PASSAGES} texts of several sentences, ` +
        `and got ${texts}. Give each text a row, with the lists "sentences" and "labels".`,
    );
  }
  return (await train(RECIPE, passages, file, options)).report;
}

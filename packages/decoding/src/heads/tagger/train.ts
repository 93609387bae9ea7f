import { SteerbeamError } from "@steerbeam/core-native";
import type { Passage } from "../labels/examples.js";
import { addWeightGradient, fitScaling, penalty } from "../labels/linear.js";
import { type Recipe, type TrainingOptions, type TrainingReport, train } from "../labels/training.js";
import { bestPath, chainLoss } from "./crf.js";
import { chainOf, parameterCount, partsOf, TAGGER_FORMAT, taggerFeatures } from "./tagger.js";

/** These were chosen on held-out MReD sentences. */
const DENSE_LENGTH = 2;
const PENALTY = 1;

export const TAGGER_RECIPE: Recipe<{ labels: string[] }> = {
  format: TAGGER_FORMAT,
  defaultModel: "FacebookAI/roberta-base",
  depth: 2 / 3,
  learner(_, vectors, labels) {
    const scaling = fitScaling(vectors, DENSE_LENGTH);
    const count = labels.length;
    return {
      parameterCount: parameterCount(count, scaling.means.length),
      features: (_, encoded) => taggerFeatures(encoded, scaling),
      objective: (passages) => (parameters, gradient) => {
        const { transitions, weights } = partsOf(gradient, count);
        let loss = penalty(PENALTY, parameters, gradient);
        for (const { features, truth } of passages) {
          const scores = new Float64Array(features.length * count);
          loss += chainLoss(chainOf(features, parameters, count), truth, { scores, transitions });
          addWeightGradient(features, scores, weights);
        }
        return loss;
      },
      predict: (features, parameters) => bestPath(chainOf(features, parameters, count)),
      finish: (parameters) => ({
        settings: { labels },
        arrays: { ...scaling, parameters: Float32Array.from(parameters) },
      }),
    };
  },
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
  return (await train(TAGGER_RECIPE, passages, file, options)).report;
}

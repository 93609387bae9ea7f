// What training a guide and training a tagger share: checks, encoding, cross-validation, the last fit and the file.
import { z } from "zod";
import { buildOnEncoder, depthOf } from "../../runtime/encoder.js";
import { wholeNumber } from "../../validate.js";
import type { HeadFormat } from "../head-file.js";
import { momentsOf, standardise } from "../math.js";
import { minimise } from "../optimisers.js";
import { type HeadTraining, startTraining } from "../trainer.js";
import { encodeSentences, type LABEL_SETTINGS } from "./encoder.js";
import { type Evaluation, evaluate, folds } from "./evaluation.js";
import { checkTestLabels, type Example, labelsToLearn, type Passage } from "./examples.js";
import { type Features, penalty } from "./linear.js";

export interface TrainingOptions extends HeadTraining {
  readonly layer?: number;
  /** Only reported on. */
  readonly test?: readonly Passage[];
}

export interface TrainingReport {
  readonly model: string;
  readonly layer: number;
  readonly labels: readonly string[];
  readonly sentences: number;
  /** From cross-validation. The saved head is trained on all the sentences. */
  readonly heldOut: Evaluation;
  readonly test?: Evaluation;
  /** Only a guide has them. */
  readonly openers?: Readonly<Record<string, readonly string[]>>;
}

export interface Encoded {
  readonly features: readonly Features[];
  /** Each sentence's label, by its place among the labels. */
  readonly truth: readonly number[];
}

/** One fold's head, and the passages that it did not see. */
export interface Trial {
  readonly parameters: Float64Array;
  readonly heldOut: readonly Encoded[];
}

export interface Learner<Settings> {
  readonly parameterCount: number;
  features(vectors: readonly Float32Array[], sentences: readonly string[]): Features[];
  /** Adds the loss's gradient to `gradient`. */
  loss(passage: Encoded, parameters: Float64Array, gradient: Float64Array): number;
  predict(features: readonly Features[], parameters: Float64Array): number[];
  finish(parameters: Float64Array, trials: readonly Trial[]): Learnt<Settings> | Promise<Learnt<Settings>>;
}

interface Learnt<Settings> {
  readonly settings: Settings;
  readonly arrays: Record<string, Float32Array>;
}

export interface Recipe<Settings> {
  readonly format: HeadFormat<Settings & z.infer<typeof LABEL_SETTINGS>>;
  readonly defaultModel: string;
  /** The share of an encoder's layers that run. The last ones say more of a sentence's topic, and less of its role. */
  readonly depth: number;
  /** A sentence's vector is scaled to about this length. This and `penalty` were chosen on held-out MReD sentences. */
  readonly vectorLength: number;
  /** The strength of the L2 penalty. */
  readonly penalty: number;
  learner(labels: string[], width: number, examples: readonly Example[]): Learner<Settings>;
}

const OWN_OPTIONS = { layer: wholeNumber(0, 1024), test: z.array(z.unknown()) };

/** Accuracy stops moving well before the loss does. */
const STOPPING = { maxSteps: 300, tolerance: 1e-4 };

export async function train<Settings>(
  recipe: Recipe<Settings>,
  passages: readonly Passage[],
  file: string,
  options: TrainingOptions,
): Promise<{ report: TrainingReport; settings: Settings }> {
  const { test, signal, onTraining } = options;
  const labels = labelsToLearn(passages);
  if (test) checkTestLabels(test, labels);
  const { checkpoint, loading, seed, save } = await startTraining(file, recipe.defaultModel, options, OWN_OPTIONS);
  const layer = options.layer ?? Math.ceil(recipe.depth * depthOf(checkpoint));

  const [examples, all] = [passages.flat(), [...passages, ...(test ?? [])]];
  const sentences = all.flat().map(({ sentence }) => sentence);
  const onEncoded = (done: number) => {
    signal?.throwIfAborted();
    onTraining?.(`Encoding ${sentences.length} sentences`, done / sentences.length);
  };
  const { vectors, dispose } = await buildOnEncoder(
    checkpoint,
    { kind: "hidden", layer },
    loading,
    async (encoder) => ({
      vectors: await encodeSentences(encoder, sentences, onEncoded),
    }),
  );
  await dispose();

  const width = vectors[0]!.length;
  const moments = momentsOf(vectors.slice(0, examples.length), width);
  const scaleOf = (variance: number) => (variance < 1e-12 ? 0 : recipe.vectorLength / Math.sqrt(variance * width));
  const [means, scales] = [Float32Array.from(moments.means), Float32Array.from(moments.variances, scaleOf)];
  for (const vector of vectors) standardise(vector, means, scales);
  const learner = recipe.learner(labels, width, examples);
  let next = 0;
  const encoded = all.map((passage) => {
    const from = next;
    next += passage.length;
    const features = learner.features(vectors.slice(from, next), sentences.slice(from, next));
    return { features, truth: passage.map(({ label }) => labels.indexOf(label)) };
  });
  const [training, testing] = [encoded.slice(0, passages.length), encoded.slice(passages.length)];

  // The last fit uses all the training passages, and is evaluated on the test.
  const splits = [...folds(training, seed), { training, heldOut: testing }];
  const trials: Trial[] = [];
  onTraining?.(`Fitting ${splits.length} times`, 0);
  for (const { training: seen, heldOut } of splits) {
    const objective = (at: Float64Array, gradient: Float64Array) =>
      seen.reduce((loss, passage) => loss + learner.loss(passage, at, gradient), penalty(recipe.penalty, at, gradient));
    const parameters = new Float64Array(learner.parameterCount);
    await minimise(objective, parameters, { ...STOPPING, signal });
    trials.push({ parameters, heldOut });
    onTraining?.(`Fitting ${splits.length} times`, trials.length / splits.length);
  }
  const last = trials.pop()!;
  const { settings, arrays } = await learner.finish(last.parameters, trials);
  await save(recipe.format, { settings: { labels, ...settings, layer }, arrays: { means, scales, ...arrays } });

  const judge = (judged: readonly Trial[]) =>
    evaluate(
      judged.flatMap(({ heldOut }) => heldOut.flatMap(({ truth }) => truth)),
      judged.flatMap(({ heldOut, parameters }) =>
        heldOut.flatMap(({ features }) => learner.predict(features, parameters)),
      ),
      labels.length,
    );
  const facts = { model: checkpoint.name, layer, labels, sentences: examples.length };
  return { report: { ...facts, heldOut: judge(trials), test: test && judge([last]) }, settings };
}

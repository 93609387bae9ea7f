// What training a guide and training a tagger share: checks, encoding, cross-validation, the last fit and the file.
import { z } from "zod";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../../runtime/load-options.js";
import { callback, flag, settings, text, wholeNumber } from "../../validate.js";
import { checkHeadPath, type HeadFormat, type SaveOptions, writeHead } from "../head-file.js";
import { minimise, type Objective } from "../optimisers.js";
import { type EncoderSettings, openNewEncoder } from "./encoder.js";
import { type Evaluation, evaluate, folds } from "./evaluation.js";
import { checkTestLabels, type Example, labelsToLearn, type Passage } from "./examples.js";
import type { Features } from "./linear.js";

export interface TrainingProgress {
  readonly stage: "encode" | "fit";
  /** Sentences, or fits. */
  readonly done: number;
  readonly total: number;
}

export interface TrainingOptions extends LoadOptions, SaveOptions {
  /** The encoder, by hub name or folder. */
  readonly model?: string;
  readonly layer?: number;
  /** Decides which passages are held out together. */
  readonly seed?: number;
  /** Judged at the end, and never learnt from. */
  readonly test?: readonly Passage[];
  readonly onTraining?: (progress: TrainingProgress) => void;
}

export interface TrainingReport {
  readonly model: string;
  readonly layer: number;
  readonly labels: readonly string[];
  readonly sentences: number;
  /** By heads that did not see them. The head that is saved learns from all the sentences. */
  readonly heldOut: Evaluation;
  readonly test?: Evaluation;
  /** Of a guide. */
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
  features(sentences: readonly string[], vectors: readonly Float32Array[]): Features[];
  objective(passages: readonly Encoded[]): Objective;
  predict(features: readonly Features[], parameters: Float64Array): number[];
  finish(
    parameters: Float64Array,
    trials: readonly Trial[],
  ): { settings: Settings; arrays: Record<string, Float32Array> };
}

export interface Recipe<Settings> {
  readonly format: HeadFormat<Settings & EncoderSettings>;
  readonly defaultModel: string;
  /** The share of an encoder's layers that run. The last ones say more of a sentence's topic, and less of its role. */
  readonly depth: number;
  /** `vectors` has one for each example. */
  learner(examples: readonly Example[], vectors: readonly Float32Array[], labels: string[]): Learner<Settings>;
}

const SCHEMA = settings({
  ...LOAD_SETTINGS,
  model: text,
  layer: wholeNumber(0, 1024),
  seed: wholeNumber(0, 2 ** 32 - 1),
  overwrite: flag,
  test: z.array(z.unknown()),
  onTraining: callback(),
}).partial();

/** Accuracy stops moving well before the loss does. */
const STOPPING = { maxSteps: 300, tolerance: 1e-4 };

export async function train<Settings>(
  recipe: Recipe<Settings>,
  passages: readonly Passage[],
  file: string,
  options: TrainingOptions,
): Promise<{ report: TrainingReport; settings: Settings }> {
  const { model = recipe.defaultModel, layer, seed = 0, test, signal, onTraining } = options;
  const loading = resolveLoadOptions(model, options, SCHEMA);
  const labels = labelsToLearn(passages);
  if (test) checkTestLabels(test, labels);
  await checkHeadPath(file, options);

  const all = [...passages, ...(test ?? [])];
  const sentences = all.flat().map(({ sentence }) => sentence);
  const { encoder, base, settings } = await openNewEncoder(model, file, { ...loading, layer }, recipe.depth);
  const onEncoded = (done: number) => {
    signal?.throwIfAborted();
    onTraining?.({ stage: "encode", done, total: sentences.length });
  };
  const vectors = await encoder.encode(sentences, onEncoded).finally(encoder.dispose);
  const examples = passages.flat();
  const learner = recipe.learner(examples, vectors.slice(0, examples.length), labels);
  let next = 0;
  const encoded = all.map((passage) => {
    const from = next;
    next += passage.length;
    const features = learner.features(sentences.slice(from, next), vectors.slice(from, next));
    return { features, truth: passage.map(({ label }) => labels.indexOf(label)) };
  });
  const [training, testing] = [encoded.slice(0, passages.length), encoded.slice(passages.length)];

  const splits = folds(training, seed);
  const trials: Trial[] = [];
  // The last fit has everything to learn from, and the test to be judged on.
  for (const { training: seen, heldOut } of [...splits, { training, heldOut: testing }]) {
    onTraining?.({ stage: "fit", done: trials.length, total: splits.length + 1 });
    const parameters = new Float64Array(learner.parameterCount);
    await minimise(learner.objective(seen), parameters, { ...STOPPING, signal });
    trials.push({ parameters, heldOut });
  }
  onTraining?.({ stage: "fit", done: trials.length, total: trials.length });
  const last = trials.pop()!;
  const head = learner.finish(last.parameters, trials);
  await writeHead(file, recipe.format, { ...head, base, settings: { ...head.settings, ...settings } }, options);

  const judge = (judged: readonly Trial[]) =>
    evaluate(
      judged.flatMap(({ heldOut }) => heldOut.flatMap(({ truth }) => truth)),
      judged.flatMap(({ heldOut, parameters }) =>
        heldOut.flatMap(({ features }) => learner.predict(features, parameters)),
      ),
      labels.length,
    );
  const facts = { model, layer: settings.layer, labels, sentences: examples.length };
  return { report: { ...facts, heldOut: judge(trials), test: test && judge([last]) }, settings: head.settings };
}

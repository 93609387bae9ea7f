// Fits the ranking head to encoded sources.
import { setImmediate } from "node:timers/promises";
import { Adam } from "../optimisers.js";
import { seededRandom, shuffled } from "../split.js";
import type { Candidates } from "./candidates.js";
import { Head, Pass } from "./head.js";

/** A source, with each of the rows that have it. */
export interface EncodedSource {
  readonly candidates: Candidates;
  readonly states: Float32Array;
  readonly rows: readonly { readonly features: Uint8Array; readonly gold: ReadonlySet<string> }[];
}

export interface FitOptions {
  readonly width: number;
  /** Default: 4, or up to 30 where the rows are too few to give 1,000 steps in that many. */
  readonly epochs?: number;
  readonly seed: number;
  readonly signal?: AbortSignal;
  /** The losses are for one row. */
  onEpoch?(epoch: number, trainingLoss: number, validationLoss: number): void;
}

const WORDS_PER_STEP = 256;
const PEAK_RATE = 0.01;
/** The projection has most of the parameters, and overfits at the others' learning rate. */
const PROJECTION_RATE = 0.03;
const PROJECTION_DECAY = 10;

const rowsIn = (sources: readonly EncodedSource[]) => sources.reduce((sum, { rows }) => sum + rows.length, 0);

function lossOf(head: Head, { candidates, states, rows }: EncodedSource, gradient?: Head): number {
  const pass = new Pass(head, candidates, states);
  const loss = rows.reduce((sum, { features, gold }) => sum + pass.learn(features, gold, gradient), 0);
  if (gradient) pass.finish(gradient);
  return loss;
}

function* batchesOf(sources: readonly EncodedSource[]): Generator<EncodedSource[]> {
  for (let from = 0, to = 0; from < sources.length; from = to) {
    for (let words = 0; to < sources.length && words < WORDS_PER_STEP; )
      words += sources[to++]!.candidates.words.length;
    yield sources.slice(from, to);
  }
}

const usualEpochs = (sources: readonly EncodedSource[]) =>
  Math.min(30, Math.max(4, Math.ceil(1000 / [...batchesOf(sources)].length)));

/** Gives the head as it was after the epoch with the lowest validation loss. */
export async function fitHead(
  training: readonly EncodedSource[],
  validation: readonly EncodedSource[],
  { width, epochs = usualEpochs(training), seed, signal, onEpoch }: FitOptions,
): Promise<Head> {
  const [head, gradient] = [Head.initial(width, seededRandom(seed)), new Head(width)];
  const rest = ({ values, projection }: Head) => values.subarray(projection.length);
  const [slow, fast] = [new Adam(head.projection, { weightDecay: PROJECTION_DECAY }), new Adam(rest(head))];
  let best = { loss: Infinity, values: head.values };
  let seen = 0;
  for (let epoch = 1; epoch <= epochs; epoch++) {
    let trainingLoss = 0;
    for (const batch of batchesOf(shuffled(training, seed + epoch))) {
      await setImmediate();
      signal?.throwIfAborted();
      gradient.values.fill(0);
      for (const source of batch) trainingLoss += lossOf(head, source, gradient);
      const rate = PEAK_RATE * (1 - seen / (epochs * training.length));
      slow.step(gradient.projection, PROJECTION_RATE * rate);
      fast.step(rest(gradient), rate);
      seen += batch.length;
    }
    const loss = validation.reduce((sum, source) => sum + lossOf(head, source), 0);
    if (loss < best.loss) best = { loss, values: head.values.slice() };
    onEpoch?.(epoch, trainingLoss / rowsIn(training), loss / rowsIn(validation));
  }
  return new Head(width, best.values);
}

// Trains an extractor: encodes each source once, fits the head, and chooses the cut-off on validation rows.
import { totalmem } from "node:os";
import { SteerbeamError } from "@steerbeam/core-native";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import { type LoadOptions, resolveLoadOptions } from "../../runtime/load-options.js";
import { settings, validate, wholeNumber } from "../../validate.js";
import { storedBase } from "../base-model.js";
import { checkHeadPath, writeHead } from "../head-file.js";
import { split } from "../split.js";
import { candidatesOf } from "./candidates.js";
import type { CutOff } from "./extractor.js";
import { featuresOf } from "./features.js";
import { type EncodedSource, type FitOptions, fitHead } from "./fit.js";
import { type Head, Pass } from "./head.js";
import { bestCutOff, type CutOffKind, goldKeys, type Quality, qualityOf, type Ranking } from "./quality.js";
import { EXTRACTOR_FORMAT, rankPhrases, type Scaling, standardise } from "./trained.js";
import { WordEncoder } from "./word-encoder.js";
import { keyOf, splitWords } from "./words.js";

export interface ExtractorExample {
  readonly source: string;
  readonly context?: string;
  /** The phrases that reached the output. Those that the source lacks are left out. */
  readonly phrases: readonly string[];
}

type Examples = readonly ExtractorExample[];

export interface ExtractorData {
  readonly training: Examples;
  /** Default: a tenth of the training sources. */
  readonly validation?: Examples;
  /** Only reported on. */
  readonly test?: Examples;
}

export interface ExtractorTraining extends Pick<FitOptions, "onEpoch"> {
  readonly output: string;
  readonly overwrite?: boolean;
  readonly model?: string;
  readonly loading?: LoadOptions;
  readonly contextField?: string;
  /** Default: whichever has the better F1. */
  readonly cutOff?: CutOffKind;
  readonly epochs?: number;
  readonly seed?: number;
  onEncoded?(done: number, total: number): void;
}

export interface ExtractorReport {
  readonly model: string;
  readonly rows: { readonly training: number; readonly validation: number; readonly test?: number };
  readonly cutOff: CutOff;
  readonly validation: Quality;
  readonly test?: Quality;
  /** The best of each kind, on the validation rows. */
  readonly cutOffs: Record<CutOffKind, Quality & { readonly cutOff: CutOff }>;
}

const DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2";
const VALIDATION_SHARE = 0.1;
const NUMBERS = settings({ epochs: wholeNumber(1, 1000).optional(), seed: wholeNumber(0, 2 ** 30).default(0) });

/** The checks that need no rows, for a caller who must work to make them. */
export async function checkExtractorTraining(options: ExtractorTraining) {
  const { output, overwrite, model = DEFAULT_ENCODER, epochs, seed } = options;
  const checked = { ...validate(NUMBERS, { epochs, seed }), loading: resolveLoadOptions(model, options.loading) };
  await checkHeadPath(output, { overwrite });
  return { ...checked, checkpoint: await resolveCheckpoint(model, checked.loading) };
}

function bySource(examples: Examples): Examples[] {
  const groups = new Map<string, ExtractorExample[]>();
  for (const example of examples) {
    if (!groups.get(example.source)?.push(example)) groups.set(example.source, [example]);
  }
  return [...groups.values()];
}

/** A source's rows stay together, or validation would reward learning the sources by heart. */
function partsOf(data: ExtractorData, seed: number) {
  const sources = bySource(data.training);
  const { training, heldOut: validation } = data.validation
    ? { training: sources, heldOut: bySource(data.validation) }
    : split(sources, VALIDATION_SHARE, seed);
  for (const [name, part] of Object.entries({ training, validation })) {
    if (part.flat().some(({ source, phrases }) => goldKeys(source, phrases).size > 0)) continue;
    throw new SteerbeamError(
      "TOO_FEW_EXAMPLES",
      `None of the ${part.flat().length} ${name} rows has a gold phrase that its source holds. Add rows, or check the fields.`,
    );
  }
  return [training, validation, bySource(data.test ?? [])] as const;
}

function checkRoom(sources: readonly Examples[], width: number): void {
  const words = sources.reduce((sum, [row]) => sum + splitWords(row!.source).length, 0);
  const bytes = words * width * Float32Array.BYTES_PER_ELEMENT;
  const room = Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2;
  if (bytes <= room) return;
  const [needed, most] = [bytes, room].map((size) => `${(size / 1e9).toFixed(1)} GB`);
  throw new SteerbeamError(
    "TOO_MANY_EXAMPLES",
    `The sources have ${words} words, whose states take ${needed}, and half of the memory is ${most}. Use fewer rows.`,
  );
}

async function encodeSource(encoder: WordEncoder, examples: Examples, signal?: AbortSignal): Promise<EncodedSource> {
  const candidates = candidatesOf(examples[0]!.source);
  const rows = examples.map(({ source, context, phrases }) => ({
    features: featuresOf(candidates, context),
    gold: goldKeys(source, phrases),
  }));
  return { candidates, rows, states: await encoder.encode(candidates.words, signal) };
}

function scalingOf(sources: readonly EncodedSource[], width: number): Scaling {
  const [sums, squares] = [new Float64Array(width), new Float64Array(width)];
  let words = 0;
  for (const { states } of sources) {
    words += states.length / width;
    for (let at = 0; at < states.length; at++) {
      sums[at % width]! += states[at]!;
      squares[at % width]! += states[at]! ** 2;
    }
  }
  const mean = Float32Array.from(sums, (sum) => sum / words);
  return { mean, scale: mean.map((value, i) => 1 / Math.sqrt(Math.max(squares[i]! / words - value ** 2, 1e-6))) };
}

function rankingsOf(head: Head, sources: readonly EncodedSource[]): Ranking[] {
  return sources.flatMap(({ candidates, states, rows }) => {
    const pass = new Pass(head, candidates, states);
    return rows.map(({ features, gold }) => {
      const ranked = rankPhrases(candidates, pass.score(features));
      return { phrases: ranked.map(({ text, score }) => ({ score, correct: gold.has(keyOf(text)) })), gold: gold.size };
    });
  });
}

/** Writes the extractor to `options.output`. */
export async function trainExtractor(data: ExtractorData, options: ExtractorTraining): Promise<ExtractorReport> {
  const { checkpoint, loading, epochs, seed } = await checkExtractorTraining(options);
  const parts = partsOf(data, seed);
  const encoder = await WordEncoder.load(checkpoint, { kind: "hidden" }, loading);
  const { width } = encoder;
  const encoded: [EncodedSource[], EncodedSource[], EncodedSource[]] = [[], [], []];
  try {
    const all = parts.flat();
    checkRoom(all, width);
    let done = 0;
    for (const [index, part] of parts.entries()) {
      for (const examples of part) {
        encoded[index]!.push(await encodeSource(encoder, examples, loading.signal));
        options.onEncoded?.(++done, all.length);
      }
    }
  } finally {
    await encoder.dispose();
  }

  const [training, validation, test] = encoded;
  const scaling = scalingOf(training, width);
  for (const { states } of encoded.flat()) standardise(states, scaling);
  const { signal, revision } = loading;
  const head = await fitHead(training, validation, { width, epochs, seed, signal, onEpoch: options.onEpoch });
  const rankings = rankingsOf(head, validation);
  const cutOffs = { count: bestCutOff(rankings, "count"), score: bestCutOff(rankings, "score") };
  const { cutOff, ...quality } = cutOffs[options.cutOff ?? (cutOffs.count.f1 > cutOffs.score.f1 ? "count" : "score")];

  const stored = {
    base: await storedBase(checkpoint, options.output),
    settings: { contextField: options.contextField, revision, cutOff },
    arrays: { parameters: head.values, ...scaling },
  };
  await writeHead(options.output, EXTRACTOR_FORMAT, stored, { overwrite: options.overwrite });
  return {
    model: checkpoint.name,
    rows: { training: parts[0].flat().length, validation: rankings.length, test: data.test?.length },
    cutOff,
    validation: quality,
    test: data.test && qualityOf(rankingsOf(head, test), cutOff),
    cutOffs,
  };
}

// Trains an extractor: encodes each source once, fits the head, and chooses the cut-off on validation rows.
import { totalmem } from "node:os";
import { SteerbeamError } from "@steerbeam/core-native";
import { buildOnEncoder, type Encoder } from "../../runtime/encoder.js";
import { callback, oneOf, text, wholeNumber } from "../../validate.js";
import { columnMeans, standardise, sum } from "../math.js";
import { split, VALIDATION_SHARE } from "../split.js";
import { type HeadTraining, startTraining } from "../trainer.js";
import { candidatesOf } from "./candidates.js";
import type { CutOff } from "./extractor.js";
import { featuresOf } from "./features.js";
import { type EncodedSource, type FitOptions, fitHead } from "./fit.js";
import { type Head, Pass } from "./head.js";
import { bestCutOff, type CutOffKind, goldKeys, type Quality, qualityOf, type Ranking } from "./quality.js";
import { EXTRACTOR_FORMAT, rankPhrases } from "./trained.js";
import { wordEncoder } from "./word-encoder.js";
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

export interface ExtractorTraining extends HeadTraining, Pick<FitOptions, "epochs" | "onEpoch"> {
  readonly contextField?: string;
  /** Default: whichever has the better F1. */
  readonly cutOff?: CutOffKind;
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
const OWN_OPTIONS = {
  contextField: text,
  cutOff: oneOf(["count", "score"]),
  epochs: wholeNumber(1, 1000),
  onEpoch: callback(),
};

/** The checks that need no rows. A caller runs them first if the rows take long to make. */
export const checkExtractorTraining = (file: string, options: ExtractorTraining) =>
  startTraining(file, DEFAULT_ENCODER, options, OWN_OPTIONS);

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
  const words = sum(sources.map(([row]) => splitWords(row!.source).length));
  const bytes = words * width * Float32Array.BYTES_PER_ELEMENT;
  const room = Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2;
  if (bytes <= room) return;
  const [needed, most] = [bytes, room].map((size) => `${(size / 1e9).toFixed(1)} GB`);
  throw new SteerbeamError(
    "TOO_MANY_EXAMPLES",
    `The sources have ${words} words, whose states take ${needed}, and half of the memory is ${most}. Use fewer rows.`,
  );
}

async function encodeSources(encoder: Encoder, sources: readonly Examples[], { signal, onTraining }: HeadTraining) {
  const encode = await wordEncoder(encoder);
  const { width } = encoder.engine;
  checkRoom(sources, width);
  const encoded: EncodedSource[] = [];
  for (const examples of sources) {
    const candidates = candidatesOf(examples[0]!.source);
    const rows = examples.map(({ source, context, phrases }) => ({
      features: featuresOf(candidates, context),
      gold: goldKeys(source, phrases),
    }));
    encoded.push({ candidates, rows, states: await encode(candidates.words, signal) });
    onTraining?.("Encoding the sources", encoded.length / sources.length);
  }
  return { width, encoded };
}

function scalingOf(sources: readonly EncodedSource[], width: number) {
  const blocks = sources.map(({ states }) => states);
  const mean = Float32Array.from(columnMeans(blocks, width));
  const squares = columnMeans(blocks, width, (value) => value ** 2);
  return { mean, scale: mean.map((value, i) => 1 / Math.sqrt(Math.max(squares[i]! - value ** 2, 1e-6))) };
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

/** Trains an extractor and saves it as `file`. */
export async function trainExtractor(
  data: ExtractorData,
  file: string,
  options: ExtractorTraining,
): Promise<ExtractorReport> {
  const { checkpoint, loading, seed, save } = await checkExtractorTraining(file, options);
  const parts = partsOf(data, seed);
  const encodeAll = (encoder: Encoder) => encodeSources(encoder, parts.flat(), options);
  const { width, encoded, dispose } = await buildOnEncoder(checkpoint, { kind: "hidden" }, loading, encodeAll);
  await dispose();

  const [training, validation] = [encoded.splice(0, parts[0].length), encoded.splice(0, parts[1].length)];
  const test = encoded;
  const { mean, scale } = scalingOf(training, width);
  for (const { states } of [...training, ...validation, ...test]) standardise(states, mean, scale);
  const head = await fitHead(training, validation, { ...options, width, seed });
  const rankings = rankingsOf(head, validation);
  const cutOffs = { count: bestCutOff(rankings, "count"), score: bestCutOff(rankings, "score") };
  const { cutOff, ...quality } = cutOffs[options.cutOff ?? (cutOffs.count.f1 > cutOffs.score.f1 ? "count" : "score")];

  const settings = { contextField: options.contextField, cutOff };
  await save(EXTRACTOR_FORMAT, { settings, arrays: { parameters: head.values, mean, scale } });
  return {
    model: checkpoint.name,
    rows: { training: parts[0].flat().length, validation: rankings.length, test: data.test?.length },
    cutOff,
    validation: quality,
    test: data.test && qualityOf(rankingsOf(head, test), cutOff),
    cutOffs,
  };
}

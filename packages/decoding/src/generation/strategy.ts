// Which search a request gets, with its settings.
import { randomInt } from "node:crypto";
import { sentenceEnd } from "@steerbeam/metrics/text";
import type { Defaults } from "../checkpoint/defaults.js";
import { allOf, type Phrases } from "../constraints/phrases/compile.js";
import { outsidePhrases } from "../constraints/phrases/sentence-end.js";
import { guideScorer } from "../scorers/guide.js";
import { type Allocation, byLag, evenly } from "../search/allocation.js";
import type { ChoiceStrategy } from "../search/choice.js";
import type { OutputStrategy } from "../search/output.js";
import type { PlanStrategy } from "../search/plan.js";
import type { RevisionSettings } from "../search/revision.js";
import { deriveSeed } from "../search/seed.js";
import type { Randomness } from "../search/task.js";
import { refuseClash } from "../validate.js";
import { DEFAULT_KEEP, type GenerateOptions, isInPieces, outlineOf, type StructureOptions } from "./options.js";
import { shapeNamedIn } from "./shape-checks.js";

export type Strategy = OutputStrategy | PlanStrategy | ChoiceStrategy;

/** The narrowest beam that phrases and plans get unasked. */
const USUAL_BEAMS = 4;
/** Where places go by lag, those that are not needed stay empty, past this margin. */
const MARGIN = 5;
/** A short source gets this many more places. A longer one gets fewer, as its steps cost more and its output is longer. */
const EXTRA = { places: 8, sourceTokens: 48 };
const WIDEST_UNASKED = 48;
const SENTENCE_TOP_P = 0.9;
const CANDIDATES = 8;

/** A place for each bank, and the usual beam for the last. With fewer places than banks, phrases crowd to the start. */
function widened(beams: number, owed: number): number {
  return Math.max(beams, Math.min(beams + owed, WIDEST_UNASKED));
}

const adapts = ({ allocation, enforce }: GenerateOptions): boolean =>
  (allocation ?? (enforce === "filter" ? "dba" : "adaptive")) === "adaptive";

/** A width that the caller sets is used in full, as is one that has several outputs to find. */
export function allocationFor(options: GenerateOptions, best = 1): Allocation {
  return adapts(options) ? byLag(options.beams === undefined && best === 1 ? MARGIN : Infinity) : evenly;
}

/** The seed in force, if anything is drawn at random. */
export function chooseSeed(options: GenerateOptions, defaults: Defaults): number | undefined {
  if (options.structure) return options.seed ?? 0;
  if (options.sample ?? (defaults.do_sample && !options.choice)) return options.seed ?? randomInt(2 ** 32);
  const unused = (["topK", "topP", "minP", "typicalP", "temperature"] as const).find(
    (name) => options[name] !== undefined,
  );
  if (unused) refuseClash(`\`${unused}\` acts only on sampling. Add \`sample\`, or remove it.`);
  return undefined;
}

/** The source is part of the seed, so an input's draws are its own wherever it stands in a file. */
export function randomnessFor(
  options: GenerateOptions,
  defaults: Defaults,
  seed: number,
  source: Int32Array,
): Randomness {
  return {
    seed: deriveSeed(seed, source),
    topK: options.topK ?? defaults.top_k,
    topP: options.topP ?? defaults.top_p,
    minP: options.minP ?? defaults.min_p,
    typicalP: options.typicalP ?? defaults.typical_p,
    temperature: options.temperature ?? Math.max(defaults.temperature, 0.001),
  };
}

/** How a sentence is written and where it ends, with a plan or without. */
export function sentenceSettings(
  options: GenerateOptions,
  defaults: Defaults,
  randomness: Randomness,
  phrases: Phrases,
): Omit<RevisionSettings, "scorers"> {
  const {
    mix = "beam-nucleus",
    options: count = 8,
    sentenceEnd: ownEnd,
  }: Partial<StructureOptions> = options.structure ?? {};
  return {
    mix,
    options: count,
    sentenceEnd: outsidePhrases(ownEnd ?? sentenceEnd, allOf(phrases).flat()),
    width: (owed) => options.beams ?? widened(USUAL_BEAMS, owed),
    sampledWidth: options.beams ?? (mix === "beam-sampling" ? count : USUAL_BEAMS),
    lengthPenalty: options.lengthPenalty ?? defaults.length_penalty,
    randomness: { ...randomness, topP: options.topP ?? SENTENCE_TOP_P },
  };
}

export function planStrategy(
  structure: StructureOptions,
  { scorers, ...settings }: RevisionSettings,
  openers: PlanStrategy["openers"],
  best = 1,
): PlanStrategy {
  const { unit = "sentence", guide, guideOn, guideWeight = 1, keep = DEFAULT_KEEP } = structure;
  return {
    kind: "plan",
    ...settings,
    ...outlineOf(structure),
    unit,
    scorers: [guideScorer(structure.plan, guide, guideWeight, guideOn === "newest"), ...scorers],
    openers,
    keep,
    best,
  };
}

/** How many outputs the search finds for output scorers to choose from. */
export function candidatesFor({ structure, beams, best = 1 }: GenerateOptions): number {
  if (structure) return structure.keep ?? DEFAULT_KEEP;
  return Math.max(best, beams ?? CANDIDATES);
}

export function outputStrategy(
  options: GenerateOptions,
  defaults: Defaults,
  randomness: Randomness | undefined,
  owed: number,
  sourceTokens: number,
): OutputStrategy {
  const best =
    options.best ?? Math.min(defaults.num_return_sequences, randomness ? Infinity : (options.beams ?? Infinity));
  const usual = Math.max(defaults.num_beams, owed > 0 ? USUAL_BEAMS : 1);
  const beams = options.beams ?? (randomness && usual === 1 ? 1 : Math.max(usual, best));
  const single = beams === 1 && owed === 0;
  if (best > beams && !(single && randomness)) {
    refuseClash(`\`best\` is ${best}, but \`beams\` is ${beams}. A beam gives at most one output for each place.`);
  }
  if (single) {
    // Where phrases come from the source, the next input may get a beam.
    const always = !(options.extract || options.glossary || isInPieces(options));
    if (always && options.lengthPenalty !== undefined) {
      refuseClash("`lengthPenalty` acts only on a beam. Set `beams` above 1.");
    }
    return randomness ? { kind: "sample", randomness, best } : { kind: "greedy" };
  }
  const extra = Math.floor(EXTRA.places * Math.min(1, EXTRA.sourceTokens / sourceTokens));
  // A list can be padded without end, which would water down what a phrase cost.
  const usualPenalty = owed > 0 && shapeNamedIn(options) ? 0 : defaults.length_penalty;
  const adaptive = owed > 0 && !randomness && adapts(options);
  return {
    kind: "beam",
    width: options.beams ?? widened(beams, owed + (adaptive ? extra : 0)),
    finishers: beams,
    best,
    lengthPenalty: options.lengthPenalty ?? (adaptive && options.enforce !== "filter" ? "fit" : usualPenalty),
    earlyStopping: defaults.early_stopping,
    randomness,
  };
}

// What some metrics need beyond the text. Each is loaded only when asked for.
import type { Embedder, Tagger } from "@steerbeam/decoding";
import { SteerbeamError, type Thesaurus } from "@steerbeam/metrics";
import { loadOptionsOf } from "../model-options.js";
import type { ScoreFlags } from "./flags.js";

export interface Resources {
  readonly synonyms?: Thesaurus;
  readonly embedder?: Embedder;
  readonly judge?: Tagger;
}

/** Named through a constant, since the compiler must not need an optional package. */
const WORDNET: string = "@steerbeam/wordnet";

async function loadWordNet(): Promise<Thesaurus> {
  try {
    return ((await import(WORDNET)) as { wordnet: Thesaurus }).wordnet;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const fix = 'Pack it in a clone with "npm pack ./build/wordnet", and install that beside steerbeam.';
    throw new SteerbeamError("WORDNET_NOT_INSTALLED", `--wordnet needs the package ${WORDNET}. ${fix}`, { cause });
  }
}

async function loadModel(flags: ScoreFlags): Promise<Embedder> {
  const { loadEmbedder } = await import("@steerbeam/decoding");
  return loadEmbedder(flags.model ?? "roberta-large", { ...loadOptionsOf(flags), layer: flags.layer });
}

async function loadJudge(file: string, flags: ScoreFlags): Promise<Tagger> {
  const { loadTagger } = await import("@steerbeam/decoding");
  return loadTagger(file, { ...loadOptionsOf(flags), revision: undefined });
}

export async function loadResources(flags: ScoreFlags): Promise<Resources> {
  const synonyms = flags.wordnet ? await loadWordNet() : undefined;
  const judge = flags.tagger === undefined ? undefined : await loadJudge(flags.tagger, flags);
  try {
    return { synonyms, judge, embedder: flags.metrics.includes("bertscore") ? await loadModel(flags) : undefined };
  } catch (error) {
    await judge?.dispose();
    throw error;
  }
}

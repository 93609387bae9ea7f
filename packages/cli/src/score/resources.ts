// The thesaurus and the models that some metrics need. Each is loaded only when asked for.
import { SteerbeamError, type Thesaurus } from "@steerbeam/metrics";
import { loadOptionsOf } from "../model-options.js";
import type { Resources } from "./catalog.js";
import type { ScoreFlags } from "./flags.js";

/** A constant hides this optional package from the compiler. */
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

export async function withResources<T>(flags: ScoreFlags, work: (resources: Resources) => Promise<T>): Promise<T> {
  const { tagger, model = "roberta-large", layer } = flags;
  const resources: Resources = { synonyms: flags.wordnet ? await loadWordNet() : undefined };
  if (flags.glossary !== undefined) {
    const [{ readGlossary }, { termsIn, withoutSpans }] = await Promise.all([
      import("../glossary/index.js"),
      import("@steerbeam/decoding/internal"),
    ]);
    const glossary = (await readGlossary(flags.glossary))(flags);
    const matching = { ignoreCase: flags.ignoreCase, inflected: flags.match === "inflected", from: flags.from };
    resources.targetsOf = (source) => termsIn(glossary, withoutSpans(source), matching).map(({ target }) => target);
  }
  try {
    if (tagger !== undefined) {
      const { loadTagger } = await import("@steerbeam/decoding");
      resources.judge = await loadTagger(tagger, { ...loadOptionsOf(flags), revision: undefined });
    }
    if (flags.metrics.includes("bertscore")) {
      const { loadEmbedder } = await import("@steerbeam/decoding");
      resources.embedder = await loadEmbedder(model, { ...loadOptionsOf(flags), layer });
    }
    if (flags.metrics.includes("support") && flags.checker !== "overlap") {
      const { loadChecker } = await import("@steerbeam/decoding");
      resources.entailment = await loadChecker(flags.checker, { ...loadOptionsOf(flags), revision: undefined });
    }
    if (flags.likelihoodModel !== undefined) {
      const { loadGenerator } = await import("@steerbeam/decoding");
      resources.generator = await loadGenerator(flags.likelihoodModel, {
        ...loadOptionsOf(flags),
        revision: undefined,
      });
    }
    return await work(resources);
  } finally {
    const { embedder, judge, entailment, generator } = resources;
    await Promise.all([embedder, judge, entailment, generator].map((each) => each?.dispose()));
  }
}

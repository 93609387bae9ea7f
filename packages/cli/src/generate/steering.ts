// What the flags name besides the model, loaded once, and the library options that they make with a row's controls.
import {
  type Checker,
  type ExtractFunction,
  type Extractor,
  type GenerateOptions,
  type Glossary,
  type Guide,
  loadChecker,
  loadExtractor,
  loadGuide,
} from "@steerbeam/decoding";
import { checkOptions, isInPieces, loadCopyGateFor, shapeNamedIn, termsIn } from "@steerbeam/decoding/internal";
import { refuseUsage } from "../exit.js";
import { type GlossaryFile, readGlossary } from "../glossary/index.js";
import { findField } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { refuseRow, textOf } from "../io/row-text.js";
import { readByLabel } from "../io/whole.js";
import { loadOptionsOf } from "../model-options.js";
import {
  type Controls,
  controlsOf,
  decodingOf,
  type GenerationFlags,
  planningOf,
  promptsWithPlan,
  shapesOf,
} from "./flags.js";
import { SHAPE_OF_CELL } from "./shapes.js";

/** What one input brings. */
export interface Steered {
  /** These override the flags'. */
  readonly controls: Controls;
  /** The row's source before any template, if it has one. */
  readonly body?: string;
  readonly row?: Row;
}

function contextOf({ contextField }: Extractor, row: Row): string | undefined {
  if (contextField === undefined) return undefined;
  const name = findField(row, contextField);
  if (name !== undefined) return textOf(row, name);
  return refuseRow(`The extractor reads the field "${contextField}" beside the source. Give rows that have it.`);
}

export class Steering {
  #glossary: GlossaryFile | undefined;
  #copy: GenerateOptions["copy"];
  #checker: Checker | undefined;
  #guide: Guide | undefined;
  #openers: Record<string, string[]> | undefined;
  #extractor: Extractor | undefined;

  private constructor(private readonly flags: GenerationFlags) {}

  /** Each check comes before the slow work that does not need it: a mistyped number costs no download of a guide. */
  static async load(flags: GenerationFlags): Promise<Steering> {
    const steering = new Steering(flags);
    try {
      await steering.#load();
      return steering;
    } catch (error) {
      await steering.dispose();
      throw error;
    }
  }

  optionsFor({ controls, body, row }: Steered, flags = this.flags): GenerateOptions {
    const { structure: plan, glossary: own, ...phrases } = { ...controlsOf(flags), ...shapesOf(flags), ...controls };
    if (this.#guide && !plan && row && flags.input === undefined) {
      refuseUsage('--guide needs a plan. Add --structure "a | b", or begin the source with "a | b  ==> ".');
    }
    // With no row this is only a check of the flags, and a worker does not yet know its jobs' languages.
    const glossary = row || flags.to !== undefined ? this.#glossaryFor(own, body, flags) : undefined;
    const readsBody =
      glossary || this.#extractor || flags.grounded || phrases.schema !== undefined || isInPieces(decodingOf(flags));
    return {
      ...decodingOf(flags),
      ...phrases,
      glossary,
      copy: this.#copy,
      extract: this.#extract(row ?? {}, flags),
      phrasesFrom: readsBody ? body : undefined,
      checker: flags.grounded ? (this.#checker ?? this.flags.checker) : undefined,
      structure: plan?.length ? this.#structure(plan, flags) : undefined,
    };
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#guide?.dispose(), this.#extractor?.dispose(), this.#checker?.dispose()]);
  }

  async #load(): Promise<void> {
    const { flags } = this;
    const options = { ...loadOptionsOf(flags), revision: undefined };
    if (flags.glossary !== undefined) this.#glossary = await readGlossary(flags.glossary);
    checkOptions(this.optionsFor({ controls: { structure: undefined } }));
    if (flags.copy !== undefined)
      this.#copy = await loadCopyGateFor(flags.copy, flags.model, { ...loadOptionsOf(flags), base: flags.base });
    if (flags.openersFile !== undefined)
      this.#openers = await readByLabel(flags.openersFile, { decision: ["I recommend"] });
    if (flags.guide !== undefined) {
      const descriptions =
        flags.guideLabels === undefined
          ? {}
          : { descriptions: await readByLabel(flags.guideLabels, { praise: "This is praise." }) };
      this.#guide = await loadGuide(flags.guide, { ...options, ...descriptions });
      // Where only the rows have plans, any label will do to check the other settings.
      checkOptions(
        this.optionsFor({ controls: { structure: controlsOf(flags).structure ?? this.#guide.labels.slice(0, 1) } }),
      );
    }
    const { grounded, checker } = flags;
    const isShaped = shapeNamedIn(flags) || flags.map?.some((entry) => entry.split("=")[0]! in SHAPE_OF_CELL);
    if (((grounded && !isShaped) || checker !== undefined) && checker !== "overlap" && checker !== "none") {
      this.#checker = await loadChecker(checker, options);
    }
    if (flags.extract === undefined) return;
    this.#extractor = await loadExtractor(flags.extract, { ...options, model: flags.extractModel });
  }

  /** A row's own terms override the file's. Only those of the file's that it may hold are copied. */
  #glossaryFor(own: Glossary | undefined, body: string | undefined, flags: GenerationFlags): Glossary | undefined {
    const shared = this.#glossary?.(flags);
    if (!own || !shared) return own ?? shared;
    if (body === undefined) return { ...shared, ...own };
    const held = termsIn(shared, body, { ignoreCase: flags.ignoreCase, inflected: true, from: flags.from });
    return { ...Object.fromEntries(held.map(({ term, target }) => [term, target])), ...own };
  }

  #extract(row: Row, { maxPhrases, minScore }: GenerationFlags): ExtractFunction | undefined {
    const extractor = this.#extractor;
    if (!extractor) return undefined;
    return (source, { signal }) =>
      extractor.extract(source, { context: contextOf(extractor, row), maxPhrases, minScore, signal });
  }

  #structure(plan: readonly string[], flags: GenerationFlags): GenerateOptions["structure"] {
    const guide = this.#guide;
    if (!guide && promptsWithPlan(flags)) return undefined;
    if (!guide) refuseUsage("The row has a structure, which needs a classifier. Name one with --guide.");
    return { ...planningOf(flags), plan, guide, openers: this.#openers ?? flags.openers };
  }
}

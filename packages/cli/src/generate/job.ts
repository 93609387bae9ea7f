// A command line's models and settings, loaded and checked once, then applied to rows.
import {
  type GenerateOptions,
  type GenerateResult,
  type Guide,
  loadGenerator,
  loadGuide,
  type TextGenerator,
} from "@steerbeam/decoding";
import { checkOptions } from "@steerbeam/decoding/internal";
import { loadOptionsOf } from "../model-options.js";
import { type Controls, controlsOf, decodingOf, type GenerationFlags, refuseUsage } from "./flags.js";

function optionsFor(
  flags: GenerationFlags,
  guide: Guide | undefined,
  { structure: plan, ...phrases }: Controls,
): GenerateOptions {
  const options = { ...decodingOf(flags), ...phrases };
  if (!plan?.length) return options;
  if (!guide) refuseUsage("The row has a structure, which needs a classifier. Name one with --guide.");
  const { keep, guideWeight } = flags;
  return { ...options, structure: { plan, guide, options: flags.options, keep, guideWeight } };
}

export class Job {
  private constructor(
    private readonly flags: GenerationFlags,
    private readonly model: TextGenerator,
    private readonly guide: Guide | undefined,
  ) {}

  /** Each check comes before the slow work that does not need it: a mistyped label costs no download of the model. */
  static async load(flags: GenerationFlags, loadModel = loadGenerator): Promise<Job> {
    const controls = controlsOf(flags);
    checkOptions(optionsFor(flags, undefined, { ...controls, structure: undefined }));
    const options = loadOptionsOf(flags);
    const guide =
      flags.guide === undefined ? undefined : await loadGuide(flags.guide, { ...options, revision: undefined });
    try {
      checkOptions(optionsFor(flags, guide, controls));
      return new Job(flags, await loadModel(flags.model, { ...options, batch: flags.batch }), guide);
    } catch (error) {
      await guide?.dispose();
      throw error;
    }
  }

  /** `own` are the row's controls, which override the flags'. */
  generate(source: string, own: Controls): Promise<GenerateResult> {
    return this.model.generate(source, optionsFor(this.flags, this.guide, { ...controlsOf(this.flags), ...own }));
  }

  async dispose(): Promise<void> {
    await Promise.all([this.model.dispose(), this.guide?.dispose()]);
  }
}

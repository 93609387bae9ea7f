// A command line's models and settings, loaded and checked once, then applied to rows.
import {
  type GenerateOptions,
  type GenerateResult,
  loadGenerator,
  type Source,
  type TextGenerator,
  type TextStream,
} from "@steerbeam/decoding";
import { loadOptionsOf } from "../model-options.js";
import type { Controls, GenerationFlags } from "./flags.js";
import { type Steered, Steering } from "./steering.js";

export interface Extras extends Omit<Steered, "controls"> {
  /** In place of those that the job was loaded with. They must name the same files and models. */
  readonly flags?: GenerationFlags;
  /** Has the last word on the library's options. */
  readonly adjust?: (options: GenerateOptions) => GenerateOptions;
}

export class Job {
  private constructor(
    private readonly model: TextGenerator,
    private readonly steering: Steering,
  ) {}

  /** The model comes last, so that a mistyped label costs no download of it. */
  static async load(flags: GenerationFlags, loadModel = loadGenerator): Promise<Job> {
    const steering = await Steering.load(flags);
    try {
      const { model, base, batch, maxMemory, promptCache, longContext } = flags;
      const options = { ...loadOptionsOf(flags), base, batch, maxMemory, promptCache, longContext };
      return new Job(await loadModel(model, options), steering);
    } catch (error) {
      await steering.dispose();
      throw error;
    }
  }

  /** `controls` are the row's, which override the flags'. */
  generate(source: string, controls: Controls, extras?: Extras): Promise<GenerateResult> {
    return this.model.generate(...this.#call(source, controls, extras));
  }

  stream(source: string, controls: Controls, extras?: Extras): TextStream {
    return this.model.stream(...this.#call(source, controls, extras));
  }

  #call(source: string, { messages, ...controls }: Controls, extras: Extras = {}): [Source, GenerateOptions] {
    const { body, row, flags, adjust } = extras;
    const options = this.steering.optionsFor({ controls, body, row }, flags);
    return [messages ?? source, adjust?.(options) ?? options];
  }

  async dispose(): Promise<void> {
    await Promise.all([this.model.dispose(), this.steering.dispose()]);
  }
}

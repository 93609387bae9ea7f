import { checkDefaults, readDefaults } from "../checkpoint/defaults.js";
import { resolveCheckpoint } from "../checkpoint/index.js";
import { translatorOf } from "../checkpoint/languages.js";
import { Vocabulary } from "../constraints/vocabulary.js";
import type { ProfileEvent } from "../diagnostics/profile/events.js";
import { ListeningRecorder } from "../diagnostics/profile/recorder.js";
import { gateReader } from "../heads/copy-gate/gate.js";
import type { EngineOptions, GeneratorEngine } from "../runtime/engine.js";
import { loadGeneratorEngine } from "../runtime/load.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../runtime/load-options.js";
import { NamedCheckers } from "../scorers/support/checker.js";
import { callback, schemasOf, settings } from "../validate.js";
import { EngineGenerator, type TextGenerator } from "./generator.js";
import { DEFAULT_MAX_MEMORY, DEFAULT_PROMPT_CACHE } from "./memory.js";

export interface GeneratorOptions extends LoadOptions {
  /** Inputs decoded at once. Default: up to 32, and fewer when they are long. */
  readonly batch?: number;
  /** The MB that searches may take, beside the model. A request that would need more is refused. Default 4096. */
  readonly maxMemory?: number;
  /** The MB of prompts that a decoder-only model keeps on the CPU, so that later ones which begin alike are read sooner. Default 256. */
  readonly promptCache?: number;
  /** For a model with LongRoPE, such as Phi-4-mini: use its positions for long texts, which lift the limit of its short ones. */
  readonly longContext?: boolean;
  /** Called with each timed piece of work, as it ends. */
  readonly onProfile?: (event: ProfileEvent) => void;
}

export type Setup = Pick<EngineOptions, "precision" | "device" | "threads"> &
  Pick<GeneratorEngine, "facts"> & { readonly runtime: "bound" | "portable" };

const schema = settings({ ...LOAD_SETTINGS, ...schemasOf("load"), onProfile: callback() }).partial();

/** Loads a checkpoint that writes text, by hub name or from a folder. The first load builds its graphs. */
export async function loadGenerator(name: string, options: GeneratorOptions = {}): Promise<TextGenerator> {
  return (await openGenerator(name, options)).generator;
}

/** As `loadGenerator`, with what a profile needs: the settings in force, and the options that users do not have. */
export async function openGenerator(
  name: string,
  options: GeneratorOptions,
  internal: Pick<EngineOptions, "profilePrefix" | "backend" | "cacheLimit"> = {},
): Promise<{ generator: TextGenerator; setup: Setup }> {
  const resolved = resolveLoadOptions(name, options, schema);
  const checkpoint = await resolveCheckpoint(name, resolved);
  checkDefaults(checkpoint);
  const engine = await loadGeneratorEngine(checkpoint, { ...resolved, ...internal });
  try {
    const { shape } = engine;
    const defaults = readDefaults(checkpoint, shape);
    const tokenizer = await checkpoint.loadTokenizer();
    const { precision, device, threads } = resolved;
    const generator = new EngineGenerator(
      engine,
      {
        shape,
        defaults,
        tokenizer,
        vocabulary: new Vocabulary(tokenizer.tokenBytes),
        translator: translatorOf(checkpoint, tokenizer),
        readGate: gateReader(checkpoint),
        checkers: new NamedCheckers({ precision, device, threads, onProgress: options.onProgress }),
        memory: {
          bytes: (options.maxMemory ?? DEFAULT_MAX_MEMORY) * 1e6,
          cacheBytes: (options.promptCache ?? DEFAULT_PROMPT_CACHE) * 1e6,
          tokenBytes: engine.facts.keyValueWidth.tree * engine.valueBytes,
          rowBytes: shape.vocabularySize * Float32Array.BYTES_PER_ELEMENT,
        },
      },
      options.batch,
      options.onProfile && new ListeningRecorder(engine, options.onProfile),
    );
    return { generator, setup: { precision, device, threads, runtime: "bound", facts: engine.facts } };
  } catch (error) {
    await engine.dispose();
    throw error;
  }
}

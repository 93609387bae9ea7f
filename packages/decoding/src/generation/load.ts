import { resolveCheckpoint } from "../checkpoint/index.js";
import { Vocabulary } from "../constraints/vocabulary.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../load-options.js";
import { loadGeneratorEngine } from "../runtime/load.js";
import { settings, wholeNumber } from "../validate.js";
import { readDefaults } from "./defaults.js";
import { EngineGenerator, type TextGenerator } from "./generator.js";

export interface GeneratorOptions extends LoadOptions {
  /** Inputs decoded at once. Default: up to 32, and fewer when they are long. */
  readonly batch?: number;
}

const schema = settings({ ...LOAD_SETTINGS, batch: wholeNumber(1, 1024) }).partial();

/** Loads a checkpoint that writes text, by hub name or from a folder. The first load builds its graphs. */
export async function loadGenerator(name: string, options: GeneratorOptions = {}): Promise<TextGenerator> {
  const resolved = resolveLoadOptions(name, options, schema);
  const checkpoint = await resolveCheckpoint(name, resolved);
  const engine = await loadGeneratorEngine(checkpoint, resolved);
  try {
    const { shape } = engine;
    const defaults = readDefaults(checkpoint, shape);
    const tokenizer = await checkpoint.loadTokenizer();
    return new EngineGenerator(
      engine,
      { shape, defaults, tokenizer, vocabulary: new Vocabulary(tokenizer.tokenBytes) },
      options.batch,
    );
  } catch (error) {
    await engine.dispose();
    throw error;
  }
}

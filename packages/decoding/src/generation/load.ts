import { resolveCheckpoint } from "../checkpoint/index.js";
import { Vocabulary } from "../constraints/vocabulary.js";
import { gateReader } from "../copying/gate.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../load-options.js";
import type { ProfileEvent } from "../profile/events.js";
import { ListeningRecorder } from "../profile/recorder.js";
import type { EngineOptions, GeneratorEngine } from "../runtime/engine.js";
import { Lane } from "../runtime/lane.js";
import { loadGeneratorEngine } from "../runtime/load.js";
import { callback, settings, wholeNumber } from "../validate.js";
import { readDefaults } from "./defaults.js";
import { EngineGenerator, type TextGenerator } from "./generator.js";
import { refuseClash } from "./options.js";

export interface GeneratorOptions extends LoadOptions {
  /** Inputs decoded at once. Default: up to 32, and fewer when they are long. */
  readonly batch?: number;
  /**
   * Splits the threads and the batch among this many copies of an int8 model, which share their weights and never wait
   * for each other. It suits many inputs; one alone gets only its lane's threads. Default 1.
   */
  readonly lanes?: number;
  /** Called with each timed piece of work, as it ends. */
  readonly onProfile?: (event: ProfileEvent) => void;
}

export type Setup = Pick<EngineOptions, "precision" | "device" | "threads"> &
  Pick<GeneratorEngine, "runtime" | "facts"> & { readonly lanes: number };

const schema = settings({
  ...LOAD_SETTINGS,
  batch: wholeNumber(1, 1024),
  lanes: wholeNumber(1, 64),
  onProfile: callback(),
}).partial();

function checkLanes(lanes: number, { precision, threads }: EngineOptions): void {
  if (lanes > 1 && precision !== "int8")
    refuseClash(`Only int8 weights can be shared. Remove \`lanes\` for ${precision}.`);
  if (threads % lanes !== 0)
    refuseClash(`\`lanes\` is ${lanes}, so \`threads\` must be a multiple of that, not ${threads}.`);
}

/** Loads a checkpoint that writes text, by hub name or from a folder. The first load builds its graphs. */
export async function loadGenerator(name: string, options: GeneratorOptions = {}): Promise<TextGenerator> {
  return (await openGenerator(name, options)).generator;
}

/** As `loadGenerator`, with what a profile needs: the settings in force, and traces at `profilePrefix`. */
export async function openGenerator(
  name: string,
  options: GeneratorOptions,
  profilePrefix?: string,
): Promise<{ generator: TextGenerator; setup: Setup }> {
  const resolved = resolveLoadOptions(name, options, schema);
  const { precision, device, threads } = resolved;
  const { lanes = 1, batch, onProfile } = options;
  checkLanes(lanes, resolved);
  const checkpoint = await resolveCheckpoint(name, resolved);
  const engines: GeneratorEngine[] = [];
  try {
    for (let lane = 0; lane < lanes; lane++) {
      const own = { threads: threads / lanes, profilePrefix: lane === 0 ? profilePrefix : undefined };
      engines.push(await loadGeneratorEngine(checkpoint, { ...resolved, ...own }));
    }
    const { shape, runtime, facts } = engines[0]!;
    const defaults = readDefaults(checkpoint, shape);
    const tokenizer = await checkpoint.loadTokenizer();
    const generator = new EngineGenerator(
      engines.map((engine) => new Lane(engine, onProfile && new ListeningRecorder(engine, onProfile))),
      {
        shape,
        defaults,
        tokenizer,
        vocabulary: new Vocabulary(tokenizer.tokenBytes),
        readGate: gateReader(checkpoint),
      },
      batch,
    );
    return { generator, setup: { precision, device, threads, lanes, runtime, facts } };
  } catch (error) {
    await Promise.all(engines.map((engine) => engine.dispose()));
    throw error;
  }
}

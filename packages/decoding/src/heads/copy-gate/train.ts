// Runs a frozen model over sources and their references, and fits a copy gate to what it did.
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { readDefaults } from "../../checkpoint/defaults.js";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import type { Checkpoint, Tokenizer } from "../../checkpoint/types.js";
import type { GeneratorEngine } from "../../runtime/engine.js";
import { loadGeneratorEngine } from "../../runtime/load.js";
import { resolveLoadOptions } from "../../runtime/load-options.js";
import { sourceLimit } from "../../runtime/source-limit.js";
import { settings, validate, wholeNumber } from "../../validate.js";
import { identify } from "../base-model.js";
import { shuffled, split, VALIDATION_SHARE } from "../split.js";
import { TRAINER_OPTIONS, type TrainerOptions } from "../trainer.js";
import { fitGate, plainLoss } from "./fit.js";
import { TrainedGate } from "./gate.js";

export interface CopyExample {
  /** As the model will be given it, with any prefix. */
  readonly source: string;
  readonly reference: string;
}

export interface CopyGateOptions extends TrainerOptions {
  /** Default: a tenth of the examples, which are then not trained on. */
  readonly validation?: readonly CopyExample[];
  /** Examples are drawn until their references have this many tokens, and likewise for validation. Default 30,000. */
  readonly maxTokens?: number;
  /** Default: the model's limit. */
  readonly maxSourceTokens?: number;
}

/** What was used of a set of examples. `cut` counts those whose source or reference was longer than the limit. */
export interface CopyExampleCounts {
  readonly examples: number;
  readonly tokens: number;
  readonly cut: number;
}

export interface CopyGateReport {
  readonly training: CopyExampleCounts;
  readonly validation: CopyExampleCounts;
  /** The mean negative log-likelihood of a validation token, in nats. */
  readonly validationLoss: { readonly withoutGate: number; readonly withGate: number };
  /** On the squared weights. It was chosen by the validation loss. */
  readonly penalty: number;
}

const EXAMPLES = "a list of objects, each with a source and a reference that are not blank";
const filled = z.string("text that is not blank").regex(/\S/);
const exampleList = z.array(z.object({ source: filled, reference: filled }, EXAMPLES), EXAMPLES);
const schema = settings({
  ...TRAINER_OPTIONS,
  validation: exampleList,
  maxTokens: wholeNumber(1, 1_000_000),
  maxSourceTokens: wholeNumber(4, 1_000_000),
}).partial();

function checkCanCopy({ name, config }: Checkpoint, engine?: GeneratorEngine): void {
  const refuse = (why: string) => {
    throw new SteerbeamError(
      "UNSUPPORTED_ARCHITECTURE",
      `${name} cannot copy: ${why}. Choose a model such as BART or T5.`,
    );
  };
  if (config.share_encoder_decoder_embeddings === false) refuse("its source and its output have separate vocabularies");
  if (config.model_type === "mbart" || config.model_type === "m2m_100")
    refuse("a gate's training sets no language tokens");
  if (engine?.shape.kind === "decoder-only") refuse("it has no encoder");
}

/** A reference as a model is trained on it. Only Marian tokenizes its targets differently from its sources. */
async function encodeReference(reference: string, { config }: Checkpoint, tokenizer: Tokenizer): Promise<number[]> {
  if (config.model_type !== "marian") return [...(await tokenizer.encode(reference)).ids];
  return [...(await tokenizer.encodeTarget(` ${reference}`)), ...(await tokenizer.encode("")).ids];
}

async function observe(
  part: "training" | "validation",
  examples: readonly CopyExample[],
  { checkpoint, engine, tokenizer }: { checkpoint: Checkpoint; engine: GeneratorEngine; tokenizer: Tokenizer },
  { maxTokens = 30_000, maxSourceTokens, seed = 0, signal, onTraining }: CopyGateOptions,
) {
  const { decoder_start_token_id: start, forced_bos_token_id: forced } = readDefaults(checkpoint, engine.shape);
  const limit = engine.shape.maxSourceTokens;
  const cutting = { maxTokens: sourceLimit(engine.shape, maxSourceTokens) };
  const tokens: Float32Array[] = [];
  let [used, cut] = [0, 0];
  for (const { source, reference } of shuffled(examples, seed)) {
    if (tokens.length >= maxTokens) break;
    signal?.throwIfAborted();
    const { ids, dropped } = await tokenizer.encode(source, cutting);
    const whole = await encodeReference(reference, checkpoint, tokenizer);
    if (forced !== undefined && whole[0] !== forced) whole.unshift(forced);
    const target = whole.slice(0, limit);
    const values = await engine.observe(ids, Int32Array.of(start!, ...target));
    const width = values.length / target.length;
    // The model is never asked for a forced first token.
    for (let row = forced === undefined ? 0 : 1; row < target.length; row++) {
      tokens.push(values.subarray(row * width, (row + 1) * width));
    }
    if (dropped > 0 || whole.length > limit) cut++;
    used++;
    onTraining?.(`Reading the ${part} rows`, Math.min(1, Math.max(used / examples.length, tokens.length / maxTokens)));
  }
  return { tokens, counts: { examples: used, tokens: tokens.length, cut } };
}

/** Fits a gate for an encoder-decoder model, whose own weights stay as they are. */
export async function trainCopyGate(
  model: string,
  examples: readonly CopyExample[],
  options: CopyGateOptions = {},
): Promise<{ gate: TrainedGate; report: CopyGateReport }> {
  const resolved = resolveLoadOptions(model, options, schema);
  validate(z.object({ examples: exampleList }), { examples });
  const { validation, seed = 0, signal } = options;
  const { training, heldOut } = validation
    ? { training: examples, heldOut: validation }
    : split(examples, VALIDATION_SHARE, seed);
  if (training.length === 0 || heldOut.length === 0) {
    throw new SteerbeamError("TOO_FEW_EXAMPLES", "A gate needs examples to train on and to validate on. Give it more.");
  }
  const checkpoint = await resolveCheckpoint(model, resolved);
  checkCanCopy(checkpoint);
  const engine = await loadGeneratorEngine(checkpoint, resolved);
  try {
    checkCanCopy(checkpoint, engine);
    const reader = { checkpoint, engine, tokenizer: await checkpoint.loadTokenizer() };
    const seen = await observe("training", training, reader, options);
    const unseen = await observe("validation", heldOut, reader, options);
    const { weights, penalty, validationLoss } = await fitGate(seen.tokens, unseen.tokens, signal);
    return {
      gate: new TrainedGate("The copy gate", await identify(checkpoint), weights),
      report: {
        training: seen.counts,
        validation: unseen.counts,
        validationLoss: { withoutGate: plainLoss(unseen.tokens), withGate: validationLoss },
        penalty,
      },
    };
  } finally {
    await engine.dispose();
  }
}

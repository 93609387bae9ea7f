// The inputs to time, and the options of `generate` that a profile's settings stand for.
import { createHash } from "node:crypto";
import type { ProfileEvent } from "@steerbeam/decoding";
import { checkOptions, openGenerator } from "@steerbeam/decoding/internal";
import { refuseUsage } from "../exit.js";
import { checkFlags, decodingOf, type GenerationFlags } from "../generate/flags.js";
import { type Input, localRunner, openInputs } from "../generate/inputs.js";
import { Job } from "../generate/job.js";
import type { Failure } from "../io/items.js";
import type { Settings } from "./flags.js";

export type Workload = readonly (Input | Failure)[];

/** Each word is at least one token in any vocabulary. */
const FILLER = "The ferry left the port at noon and the people on the deck watched the town grow small.".split(" ");

/** Refuses settings that clash. Sampling gets a seed, so that every repeat does the same work. */
export function generationFlagsOf({ sourceTokens, newTokens, ...flags }: Settings): GenerationFlags {
  if (sourceTokens !== undefined && (flags.maxSourceTokens ?? flags.truncate ?? flags.template) !== undefined) {
    refuseUsage("--source-tokens makes the sources. Remove --max-source-tokens, --truncate and --template.");
  }
  if (newTokens !== undefined && (flags.minNewTokens ?? flags.maxNewTokens) !== undefined) {
    refuseUsage("--new-tokens sets both limits. Remove --min-new-tokens and --max-new-tokens.");
  }
  const generation = {
    ...flags,
    seed: flags.seed ?? 0,
    maxSourceTokens: sourceTokens ?? flags.maxSourceTokens,
    // A plan ends with its last sentence, so there the length is only a limit.
    minNewTokens: (flags.guide === undefined ? newTokens : undefined) ?? flags.minNewTokens,
    maxNewTokens: newTokens ?? flags.maxNewTokens,
  };
  checkFlags(generation);
  checkOptions(decodingOf(generation));
  return generation;
}

/** Loads a model with a listener for its events. With `tracePrefix`, ONNX Runtime also traces its operators. */
export async function loadObserved(settings: Settings, onProfile: (event: ProfileEvent) => void, tracePrefix?: string) {
  let opened!: Awaited<ReturnType<typeof openGenerator>>;
  const job = await Job.load(generationFlagsOf(settings), async (name, options) => {
    // Otherwise each repeat would find its prompts already read.
    const promptCache = options?.promptCache ?? 0;
    opened = await openGenerator(name, { ...options, promptCache, onProfile }, { profilePrefix: tracePrefix });
    return opened.generator;
  });
  return { runner: localRunner(job, settings.batch), ...opened };
}

/** Long enough to be cut to `tokens`. */
function syntheticInputs(tokens: number, count: number): Input[] {
  return Array.from({ length: count }, (_, index) => {
    const source = Array.from({ length: tokens }, (_, word) => FILLER[(index + word) % FILLER.length]).join(" ");
    return { id: index + 1, row: { source }, source, controls: {} };
  });
}

/** Reads the inputs once, so that no repeat times the disk. Synthetic inputs follow each point's settings. */
export async function openWorkload(text: string | undefined, first: Settings): Promise<(at: Settings) => Workload> {
  if (first.sourceTokens !== undefined) {
    if ((text ?? first.input) !== undefined) {
      refuseUsage("--source-tokens makes the sources. To cut your own, use --max-source-tokens.");
    }
    return ({ sourceTokens, batch = 1 }) => syntheticInputs(sourceTokens!, batch);
  }
  const inputs: (Input | Failure)[] = [];
  for await (const input of await openInputs(text, first)) inputs.push(input);
  return () => inputs;
}

/** Tells whether two profiles had the same inputs, without keeping their text. */
export function digestOf(workload: Workload): string {
  const hash = createHash("sha256");
  for (const input of workload) if ("source" in input) hash.update(JSON.stringify([input.source, input.controls]));
  return hash.digest("hex").slice(0, 16);
}

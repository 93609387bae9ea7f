// How a sentence-transformers checkpoint makes one vector of its tokens' states.
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import type { Checkpoint } from "../checkpoint/types.js";

export interface SentenceRecipe {
  readonly maxTokens: number | undefined;
  prepare(text: string): string;
  /** From `[tokens, width]` to a vector of length 1. Throws for a recipe that is not supported. */
  pool(states: Float32Array, width: number): Float32Array;
}

/** Each folds a token's value into the result so far. Scale does not matter, since the result is normalised. */
const POOLINGS = new Map<string, (pooled: number, value: number) => number>([
  ["mean", (sum, value) => sum + value],
  ["mean_sqrt_len", (sum, value) => sum + value],
  ["max", Math.max],
  ["cls", (first) => first],
  ["lasttoken", (_, last) => last],
]);

const MODULES = z.array(z.object({ type: z.string() }));
const TRANSFORMER = z.object({ max_seq_length: z.int().positive().nullish(), do_lower_case: z.boolean().optional() });
const POOLING = z.record(z.string(), z.unknown());

async function readFile<T>(checkpoint: Checkpoint, file: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const parsed = schema.optional().safeParse(await checkpoint.readJson(file));
  if (parsed.success) return parsed.data;
  const message = `${file} of ${checkpoint.name} is not as sentence-transformers writes it. Save the model again.`;
  throw new SteerbeamError("UNSUPPORTED_CONFIG", message, { cause: parsed.error });
}

/** Older files set a flag for each mode, such as `pooling_mode_cls_token`; newer ones name the modes. */
function modesOf(config: Record<string, unknown>): string[] {
  if (config.pooling_mode) return [config.pooling_mode].flat().map(String);
  return Object.keys(config)
    .filter((key) => key.startsWith("pooling_mode_") && config[key] === true)
    .map((key) => key.replace(/^pooling_mode_|_tokens?$/g, ""));
}

/** The steps after the encoder, less normalising. Any other checkpoint takes the mean. */
async function readSteps(checkpoint: Checkpoint): Promise<string[]> {
  const modules = await readFile(checkpoint, "modules.json", MODULES);
  const kinds = (modules ?? []).map(({ type }) => type.split(".").at(-1)!);
  const pooling = kinds.includes("Pooling") ? await readFile(checkpoint, "1_Pooling/config.json", POOLING) : undefined;
  const others = kinds.filter((kind) => !["Transformer", "Pooling", "Normalize"].includes(kind));
  return [...(pooling ? modesOf(pooling) : ["mean"]), ...others];
}

export async function readSentenceRecipe(checkpoint: Checkpoint): Promise<SentenceRecipe> {
  const [steps, transformer] = await Promise.all([
    readSteps(checkpoint),
    readFile(checkpoint, "sentence_bert_config.json", TRANSFORMER),
  ]);
  const fold = steps.length === 1 ? POOLINGS.get(steps[0]!) : undefined;
  return {
    maxTokens: transformer?.max_seq_length ?? undefined,
    prepare: (text) => (transformer?.do_lower_case ? text.trim().toLowerCase() : text.trim()),
    pool(states, width) {
      if (!fold) {
        throw new SteerbeamError(
          "UNSUPPORTED_CONFIG",
          `${checkpoint.name} pools its tokens by ${steps.join(" and ")}. Use a model with one of ${[...POOLINGS.keys()].join(", ")}.`,
        );
      }
      const pooled = Float64Array.from(states.subarray(0, width));
      for (let at = width; at < states.length; at++) pooled[at % width] = fold(pooled[at % width]!, states[at]!);
      const length = Math.hypot(...pooled) || 1;
      return Float32Array.from(pooled, (value) => value / length);
    },
  };
}

// A sequence-classification checkpoint as a guide.
import { SteerbeamError } from "@steerbeam/core-native";
import { resolveCheckpoint } from "../checkpoint/index.js";
import type { JsonObject } from "../checkpoint/types.js";
import { type LoadOptions, resolveLoadOptions } from "../load-options.js";
import { loadEncoderEngine } from "../runtime/load.js";
import type { Guide } from "./guide.js";

function softmax(logits: readonly number[]): number[] {
  const largest = Math.max(...logits);
  const weights = logits.map((logit) => Math.exp(logit - largest));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

const sigmoids = (logits: readonly number[]): number[] => logits.map((logit) => 1 / (1 + Math.exp(-logit)));

function labelsOf(config: JsonObject, count: number): string[] {
  const names = (config.id2label ?? {}) as JsonObject;
  return Array.from({ length: count }, (_, id) => String(names[id] ?? `LABEL_${id}`));
}

/** Loads a sentence classifier, by hub name or from a folder, to guide a plan. */
export async function loadGuide(name: string, options?: LoadOptions): Promise<Guide> {
  const settings = resolveLoadOptions(name, options);
  const checkpoint = await resolveCheckpoint(name, settings);
  const engine = await loadEncoderEngine(checkpoint, { kind: "sequence" }, settings);
  try {
    const problem = checkpoint.config.problem_type;
    if (problem === "regression" || engine.width < 2) {
      throw new SteerbeamError(
        "UNSUPPORTED_CONFIG",
        `${name} gives a score, not labels. A guide must be a classifier.`,
      );
    }
    const probabilities = problem === "multi_label_classification" ? sigmoids : softmax;
    const labels = labelsOf(checkpoint.config, engine.width);
    const tokenizer = await checkpoint.loadTokenizer();
    const dispose = () => engine.dispose();
    return {
      labels,
      async classify(sentences) {
        if (!Array.isArray(sentences) || sentences.some((sentence) => typeof sentence !== "string")) {
          throw new SteerbeamError("INVALID_SOURCE", "classify() takes a list of strings.");
        }
        const inputs = sentences.map((sentence) => tokenizer.encode(sentence, { maxTokens: engine.maxTokens }));
        const outputs = await engine.run(await Promise.all(inputs));
        return outputs.map((logits) => Object.fromEntries(probabilities([...logits]).map((p, id) => [labels[id], p])));
      },
      dispose,
      [Symbol.asyncDispose]: dispose,
    };
  } catch (error) {
    await engine.dispose();
    throw error;
  }
}

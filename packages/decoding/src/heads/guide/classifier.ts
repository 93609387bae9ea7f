// A sequence-classification checkpoint as a guide.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Checkpoint } from "../../checkpoint/types.js";
import type { EngineLoading } from "../../runtime/engine.js";
import { loadEncoderEngine } from "../../runtime/load.js";
import { type Guide, guideOf } from "../../scorers/guide.js";
import { softmax } from "../labels/linear.js";

export interface Classifier {
  readonly labels: readonly string[];
  /** Whether a text may have several of them. */
  readonly multiLabel: boolean;
  logits(inputs: readonly { readonly text: string; readonly pair?: string }[]): Promise<Float32Array[]>;
  dispose(): Promise<void>;
}

/** The names that the config gives its labels, which are known before any weights are fetched. */
export const namedLabels = ({ config }: Checkpoint) => (config.id2label ?? {}) as Readonly<Record<string, unknown>>;

export async function loadClassifier(checkpoint: Checkpoint, options: EngineLoading): Promise<Classifier> {
  const engine = await loadEncoderEngine(checkpoint, { kind: "sequence" }, options);
  try {
    const problem = checkpoint.config.problem_type;
    if (problem === "regression" || engine.width < 2) {
      throw new SteerbeamError(
        "UNSUPPORTED_CONFIG",
        `${checkpoint.name} gives a score, not labels. A guide must be a classifier.`,
      );
    }
    const tokenizer = await checkpoint.loadTokenizer();
    const { maxTokens } = engine;
    return {
      labels: Array.from({ length: engine.width }, (_, id) => String(namedLabels(checkpoint)[id] ?? `LABEL_${id}`)),
      multiLabel: problem === "multi_label_classification",
      logits: async (inputs) =>
        engine.run(await Promise.all(inputs.map(({ text, pair }) => tokenizer.encode(text, { pair, maxTokens })))),
      dispose: () => engine.dispose(),
    };
  } catch (error) {
    await engine.dispose();
    throw error;
  }
}

const sigmoids = (logits: Float32Array): number[] => Array.from(logits, (logit) => 1 / (1 + Math.exp(-logit)));

export function classifierGuide({ labels, multiLabel, logits, dispose }: Classifier): Guide {
  return guideOf(labels, dispose, async (sentences) =>
    (await logits(sentences.map((text) => ({ text })))).map((row) => (multiLabel ? sigmoids(row) : softmax(row))),
  );
}

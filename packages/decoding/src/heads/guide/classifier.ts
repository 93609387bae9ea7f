// A sequence-classification checkpoint as a guide: by its own labels, or zero-shot if it was trained for NLI.
import { SteerbeamError } from "@steerbeam/core-native";
import { type Encoder, isEntailment, labelsOf } from "../../runtime/encoder.js";
import { type Guide, guideOf } from "../../scorers/guide.js";
import { sigmoid, softmax } from "../math.js";

/** With `descriptions`, as transformers' zero-shot pipeline: a softmax over the descriptions' entailment logits. */
export function classifierGuide(encoder: Encoder, descriptions?: Readonly<Record<string, string>>): Guide {
  const { checkpoint, tokenizer, engine } = encoder;
  const [labels, problem] = [labelsOf(encoder), checkpoint.config.problem_type];
  if (problem === "regression" || labels.length < 2) {
    const message = `${checkpoint.name} gives a score, not labels. A guide must be a classifier.`;
    throw new SteerbeamError("UNSUPPORTED_CONFIG", message);
  }
  const pairs = descriptions ? Object.values(descriptions) : [undefined];
  const encode = (text: string) => pairs.map((pair) => tokenizer.encode(text, { pair, maxTokens: engine.maxTokens }));
  const entailment = labels.findIndex(isEntailment);
  const probabilitiesOf = (rows: Float32Array[]) => {
    if (descriptions) return softmax(rows.map((row) => row[entailment]!));
    return problem === "multi_label_classification" ? [...rows[0]!].map(sigmoid) : softmax(rows[0]!);
  };
  const classify = async (sentences: readonly string[]) => {
    const logits = await engine.run(await Promise.all(sentences.flatMap(encode)));
    return sentences.map((_, index) => probabilitiesOf(logits.slice(index * pairs.length, (index + 1) * pairs.length)));
  };
  return guideOf(descriptions ? Object.keys(descriptions) : labels, () => engine.dispose(), classify);
}

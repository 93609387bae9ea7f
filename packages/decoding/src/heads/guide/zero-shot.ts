// A natural-language-inference checkpoint as a guide: a sentence has the label whose description it entails.

import { type Guide, guideOf } from "../../scorers/guide.js";
import { softmax } from "../labels/linear.js";
import type { Classifier } from "./classifier.js";

/** The label by which an NLI checkpoint is known. */
export const isEntailment = (label: unknown): boolean => /^entail/i.test(String(label));

/** As transformers' zero-shot pipeline: a softmax over the descriptions' entailment logits. */
export function zeroShotGuide(classifier: Classifier, descriptions: Readonly<Record<string, string>>): Guide {
  const entailment = classifier.labels.findIndex(isEntailment);
  const hypotheses = Object.values(descriptions);
  return guideOf(Object.keys(descriptions), classifier.dispose, async (sentences) => {
    const logits = await classifier.logits(sentences.flatMap((text) => hypotheses.map((pair) => ({ text, pair }))));
    const entailed = logits.map((row) => row[entailment]!);
    return sentences.map((_, index) =>
      softmax(entailed.slice(index * hypotheses.length, (index + 1) * hypotheses.length)),
    );
  });
}

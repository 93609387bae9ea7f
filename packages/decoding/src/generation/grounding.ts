// What `grounded` adds to a request: the constraint on facts, and the scorer of support.
import { SteerbeamError } from "@steerbeam/core-native";
import { onlyFactsOf } from "../constraints/facts.js";
import { allOf, type Phrases } from "../constraints/phrases/compile.js";
import type { NamedCheckers } from "../scorers/support/checker.js";
import { SupportScorer } from "../scorers/support/index.js";
import { type ConstraintState, FREE } from "../search/constraint.js";
import { encodeOpener, type ModelText } from "./openers.js";
import type { GenerateOptions } from "./options.js";

interface Model extends ModelText {
  readonly shape: { readonly vocabularySize: number };
  readonly defaults: { readonly eos_token_id: readonly number[] };
  readonly checkers: Pick<NamedCheckers, "get">;
}

/** `before` is the text that the output continues: a prompt, or nothing. */
export async function groundingFor(
  source: string,
  { grounded, checker, prefix = "" }: GenerateOptions,
  asked: Phrases,
  model: Model,
  before: string,
): Promise<{ constraint: ConstraintState; support?: SupportScorer }> {
  if (!grounded) return { constraint: FREE };
  if (!/[\p{L}\p{N}]/u.test(source)) {
    throw new SteerbeamError(
      "EMPTY_SOURCE",
      "The source has no word, so it supports nothing. Give it some text, or remove `grounded`.",
    );
  }
  const { tokenizer, vocabulary, shape, defaults } = model;
  const phrases = allOf(asked);
  const constraint = onlyFactsOf([source, prefix, ...phrases.flat()], vocabulary, shape.vocabularySize, before);
  if (checker === "none") return { constraint };
  const entailment =
    checker === "overlap" ? undefined : typeof checker === "object" ? checker : await model.checkers.get(checker);
  const support = new SupportScorer(source, entailment, phrases, {
    opener: (text) => encodeOpener(text, model, before),
    tokens: async (text) => (await tokenizer.encodeTarget(text)).filter((token) => token !== tokenizer.unknownTargetId),
    stop: vocabulary.fullStop,
    eos: defaults.eos_token_id,
  });
  return { constraint, support };
}

// What `grounded` adds to a request: the constraint on facts, and the scorer of support.
import { SteerbeamError } from "@steerbeam/core-native";
import { onlyFactsOf } from "../constraints/facts.js";
import { plainNumbers } from "../constraints/grammar/numerals.js";
import { allOf, type Phrases } from "../constraints/phrases/compile.js";
import type { NamedCheckers } from "../scorers/support/checker.js";
import { SupportScorer } from "../scorers/support/index.js";
import { all, type ConstraintState, FREE } from "../search/constraint.js";
import { encodeOpener, type ModelText } from "./openers.js";
import type { GenerateOptions } from "./options.js";
import { shapeNamedIn } from "./shape-checks.js";
import type { Shaping } from "./shapes/shaping.js";

interface Model extends ModelText {
  readonly shape: { readonly vocabularySize: number };
  readonly defaults: { readonly eos_token_id: readonly number[] };
  readonly checkers: Pick<NamedCheckers, "get">;
}

/** `before` is the text that the output continues: a prompt, or nothing. */
export function factsFor(
  source: string,
  { grounded, prefix = "" }: GenerateOptions,
  asked: Phrases,
  shaping: Shaping | undefined,
  { vocabulary, shape }: Model,
  before: string,
): ConstraintState {
  if (!grounded) return FREE;
  if (!/[\p{L}\p{N}]/u.test(source)) {
    throw new SteerbeamError(
      "EMPTY_SOURCE",
      "The source has no word, so it supports nothing. Give it some text, or remove `grounded`.",
    );
  }
  const texts = [source, prefix, ...allOf(asked).flat(), ...(shaping?.words ?? [])];
  if (!shaping?.isJson) return onlyFactsOf(texts, vocabulary, shape.vocabularySize, before);
  // No value of JSON opens a sentence, so a capital there always begins a name.
  return all(onlyFactsOf(texts, vocabulary, shape.vocabularySize, "value"), plainNumbers(texts, vocabulary));
}

export async function supportFor(
  source: string,
  options: GenerateOptions,
  asked: Phrases,
  model: Model,
  before: string,
): Promise<SupportScorer | undefined> {
  const { grounded, checker } = options;
  if (!grounded || checker === "none" || shapeNamedIn(options)) return undefined;
  const { tokenizer, vocabulary, defaults } = model;
  const entailment =
    checker === "overlap" ? undefined : typeof checker === "object" ? checker : await model.checkers.get(checker);
  return new SupportScorer(source, entailment, allOf(asked), {
    opener: (text) => encodeOpener(text, model, before),
    tokens: async (text) => (await tokenizer.encodeTarget(text)).filter((token) => token !== tokenizer.unknownTargetId),
    stop: vocabulary.fullStop,
    eos: defaults.eos_token_id,
  });
}

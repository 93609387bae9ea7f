// From a request's phrases to a search's constraints. What cannot be met is refused here, before any model work.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Phrase } from "@steerbeam/metrics";
import { alternativesOf, canonicalForms, findPhrases, phraseKey } from "@steerbeam/metrics/internal";
import type { Tokenizer } from "../checkpoint/types.js";
import { NOTHING_FORBIDDEN, NOTHING_REQUIRED, type Prohibitions, type Requirements } from "../search/constraints.js";
import { quote } from "../validate.js";
import { forbidPhrases } from "./forbidden.js";
import { type RequiredGroup, requireGroups } from "./required.js";
import { type Spelling, spell } from "./spelling.js";
import type { Vocabulary } from "./vocabulary.js";

export interface Phrases {
  readonly require: readonly Phrase[];
  readonly forbid: readonly string[];
}

export interface Speller {
  readonly tokenizer: Pick<Tokenizer, "encodeTarget">;
  readonly vocabulary: Vocabulary;
}

/** The alternatives that hold no forbidden phrase. */
function allowedAlternatives(phrase: Phrase, forbid: readonly string[]): readonly string[] {
  const clash = (alternative: string) => findPhrases(alternative, forbid).find(({ met }) => met);
  const alternatives = alternativesOf(phrase);
  const allowed = alternatives.filter((alternative) => !clash(alternative));
  if (allowed.length > 0) return allowed;
  throw new SteerbeamError(
    "CONFLICTING_OPTIONS",
    `${quote(phrase)} is required, but ${quote(clash(alternatives[0]!)?.phrase)} is forbidden, so no text can obey ` +
      "both. Remove one of them.",
  );
}

/** As typed if the vocabulary can write that, or else with the accents in another, equivalent form. */
async function spellAnyForm(text: string, { tokenizer, vocabulary }: Speller): Promise<Spelling | undefined> {
  for (const form of canonicalForms(text)) {
    const spelling = await spell(form, tokenizer, vocabulary);
    if (spelling) return spelling;
  }
  return undefined;
}

async function spellPhrase(phrase: Phrase, forbid: readonly string[], speller: Speller): Promise<Spelling[]> {
  const alternatives = allowedAlternatives(phrase, forbid);
  const spellings = await Promise.all(alternatives.map((alternative) => spellAnyForm(alternative, speller)));
  if (spellings.some(Boolean)) return spellings.filter((spelling) => spelling !== undefined);
  throw new SteerbeamError(
    "UNSPELLABLE_PHRASE",
    `This model's vocabulary cannot write ${quote(phrase)}. Reword the phrase, or use a model that has its characters.`,
  );
}

/** `before` is the text that the output continues: a prompt, or nothing. */
export async function compilePhrases(
  { require, forbid }: Phrases,
  speller: Speller,
  before: string,
): Promise<{ required: Requirements; forbidden: Prohibitions }> {
  const groups = new Map<string, RequiredGroup>();
  for (const phrase of require) {
    const earlier = groups.get(phraseKey(phrase));
    const spellings = earlier?.spellings ?? (await spellPhrase(phrase, forbid, speller));
    groups.set(phraseKey(phrase), { spellings, need: (earlier?.need ?? 0) + 1 });
  }
  return {
    required: groups.size > 0 ? requireGroups([...groups.values()], speller.vocabulary, before) : NOTHING_REQUIRED,
    forbidden: forbid.length > 0 ? forbidPhrases(forbid, speller.vocabulary) : NOTHING_FORBIDDEN,
  };
}

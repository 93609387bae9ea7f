// From a request's phrases to a search's constraints. What cannot be met is refused here, before any model work.
import { foldCase, SteerbeamError } from "@steerbeam/core-native";
import type { Phrase } from "@steerbeam/metrics";
import { alternativesOf, canonicalForms, findPhrases, type PhraseMatch, phraseKey } from "@steerbeam/metrics/text";
import type { Tokenizer } from "../../checkpoint/types.js";
import { all, type ConstraintState, FREE } from "../../search/constraint.js";
import { quote } from "../../validate.js";
import type { Vocabulary } from "../vocabulary.js";
import { forbidPhrases } from "./forbidden.js";
import { type RequiredGroup, requireGroups, weightOf } from "./required.js";
import { type Spelling, spell } from "./spelling.js";

/** A phrase that the source calls for, and that is not asked for already. It is owed anywhere, and a repeat once more. */
export interface AddedPhrase {
  readonly phrase: Phrase;
  readonly from: "glossary" | "extract";
}

export interface Constraint extends PhraseMatch {
  /** What asked for it, unless `require` did. */
  readonly from?: "glossary" | "extract";
  /** In a finished output that has it: how far its tokens' log-probabilities are below those of the model's favourites. */
  readonly cost?: number;
}

export interface Phrases {
  readonly require: readonly Phrase[];
  readonly added: readonly AddedPhrase[];
  readonly forbid: readonly string[];
  /** Applies to `require` alone. */
  readonly ordered: boolean;
  readonly ignoreCase: boolean;
  readonly inflected?: boolean;
}

export interface Speller {
  readonly tokenizer: Pick<Tokenizer, "encodeTarget">;
  readonly vocabulary: Vocabulary;
}

export interface Setting {
  /** The text that the output continues: a prompt, or nothing. */
  readonly before: string;
  /** The tokens that the phrases may take before extracted ones are dropped. */
  readonly room: number;
  /** Texts that are required too, but are not the caller's, and are not reported. */
  readonly standIns?: readonly string[];
}

export interface CompiledPhrases {
  /** Those in force: an extracted phrase that cannot be met is dropped. */
  readonly phrases: Phrases;
  /** Why each of those was. */
  readonly dropped: readonly string[];
  readonly constraint: ConstraintState;
}

const DROPPED_FOR: Readonly<Record<string, string>> = {
  CONFLICTING_OPTIONS: "a forbidden phrase rules out",
  UNSPELLABLE_PHRASE: "this model's vocabulary cannot write",
};

export const allOf = ({ require, added }: Phrases): Phrase[] => [...require, ...added.map(({ phrase }) => phrase)];

/** Which of the phrases a finished text holds, and where. */
export function constraintsIn(text: string, phrases: Phrases): Constraint[] {
  const { require, added } = phrases;
  const others = findPhrases(
    text,
    added.map(({ phrase }) => phrase),
    { ...phrases, ordered: false },
  );
  return [...findPhrases(text, require, phrases), ...others.map((each, at) => ({ ...each, from: added[at]!.from }))];
}

/** Which of the forbidden phrases it holds. */
export const forbiddenIn = (text: string, phrases: Pick<Phrases, "forbid" | "ignoreCase" | "inflected">): Phrase[] =>
  findPhrases(text, phrases.forbid, { ...phrases, ordered: false }).flatMap(({ phrase, met }) => (met ? [phrase] : []));

/** The ways to offer an alternative to the model. Without case, it also gets to choose the first letter's. */
function casesOf(alternative: string, ignoreCase: boolean): string[] {
  const typed = alternative.trim();
  if (!ignoreCase) return [typed];
  const cases = [typed, typed.toLowerCase(), typed.replace(/^./u, (first) => first.toUpperCase())];
  return [...new Set(cases)].filter((each) => foldCase(each) === foldCase(typed));
}

/** As typed if the vocabulary can write that, or else with the accents in another, equivalent form. */
async function spellAnyForm(text: string, { tokenizer, vocabulary }: Speller): Promise<Spelling | undefined> {
  for (const form of canonicalForms(text)) {
    const spelling = await spell(form, tokenizer, vocabulary);
    if (spelling) return spelling;
  }
  return undefined;
}

async function firstUnspellable(text: string, speller: Speller): Promise<string | undefined> {
  for (const character of new Set(text.normalize().match(/\S/gu))) {
    if (!(await spellAnyForm(character, speller))) return character;
  }
  return undefined;
}

/** The spellings of the alternatives that hold no forbidden phrase, or why there are none. */
async function spellPhrase(phrase: Phrase, phrases: Phrases, speller: Speller): Promise<Spelling[] | SteerbeamError> {
  const clash = (alternative: string) => forbiddenIn(alternative, phrases)[0];
  const alternatives = alternativesOf(phrase);
  const allowed = alternatives.filter((alternative) => !clash(alternative));
  if (allowed.length === 0) {
    return new SteerbeamError(
      "CONFLICTING_OPTIONS",
      `${quote(phrase)} is required, but ${quote(clash(alternatives[0]!))} is forbidden, so no text can obey ` +
        "both. Remove one of them.",
    );
  }
  const texts = allowed.flatMap((alternative) => casesOf(alternative, phrases.ignoreCase));
  const spellings = await Promise.all(texts.map((text) => spellAnyForm(text, speller)));
  if (spellings.some(Boolean)) return spellings.filter((spelling) => spelling !== undefined);
  const lacking = await firstUnspellable(allowed[0]!, speller);
  const what = lacking && lacking !== phrase ? `the ${quote(lacking)} of ${quote(phrase)}` : quote(phrase);
  return new SteerbeamError(
    "UNSPELLABLE_PHRASE",
    `This model's vocabulary cannot write ${what}. Reword the phrase, or use a model that has its characters.`,
  );
}

export async function compilePhrases(asked: Phrases, speller: Speller, setting: Setting): Promise<CompiledPhrases> {
  const { require, forbid, ignoreCase } = asked;
  const groups: RequiredGroup[] = [];
  const places = new Map<string, number>();
  let owed = 0;
  const owe = (key: string, spellings: readonly Spelling[], ordered: boolean) => {
    const place = (ordered ? undefined : places.get(key)) ?? groups.length;
    places.set(key, place);
    groups[place] = { spellings: groups[place]?.spellings ?? spellings, need: (groups[place]?.need ?? 0) + 1, ordered };
    owed += weightOf(spellings);
  };
  for (const phrase of require) {
    const spellings = await spellPhrase(phrase, asked, speller);
    if (spellings instanceof SteerbeamError) throw spellings;
    owe(phraseKey(phrase, ignoreCase), spellings, asked.ordered);
  }

  for (const text of setting.standIns ?? []) {
    const spelling = await spell(text, speller.tokenizer, speller.vocabulary);
    if (spelling) owe(`stand-in ${text}`, [spelling], false);
  }

  const added: AddedPhrase[] = [];
  const dropped: string[] = [];
  for (const entry of asked.added) {
    const spellings = await spellPhrase(entry.phrase, asked, speller);
    const refused = spellings instanceof SteerbeamError;
    if (entry.from === "extract" && (refused || owed + weightOf(spellings) > setting.room)) {
      dropped.push(
        `${refused ? DROPPED_FOR[spellings.code] : "the length limit leaves no room for"} ${quote(entry.phrase)}`,
      );
      continue;
    }
    if (refused) throw spellings;
    owe(`added ${phraseKey(entry.phrase, ignoreCase)}`, spellings, false);
    added.push(entry);
  }

  const { vocabulary } = speller;
  return {
    phrases: { ...asked, added },
    dropped,
    constraint: all(
      groups.length > 0 ? requireGroups(groups, vocabulary, setting.before, asked) : FREE,
      forbid.length > 0 ? forbidPhrases(forbid, vocabulary, asked) : FREE,
    ),
  };
}

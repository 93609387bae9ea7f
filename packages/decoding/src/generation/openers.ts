// The words with which a plan's options may be made to begin, as tokens.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Tokenizer } from "../checkpoint/types.js";
import type { Vocabulary } from "../constraints/vocabulary.js";
import type { Opener } from "../search/scorer.js";
import { quote } from "../validate.js";
import type { StructureOptions } from "./options.js";

export interface ModelText {
  readonly tokenizer: Tokenizer;
  readonly vocabulary: Vocabulary;
}

/** Some vocabularies begin a text with a space that decoding drops. The others begin it with none. */
export async function dropsFirstSpace({ tokenizer }: ModelText): Promise<boolean> {
  return (await tokenizer.decode([...(await tokenizer.encodeTarget(" a"))])) === "a";
}

/** `before` is the text that the output continues: a prompt, or nothing. */
export async function encodeOpener(
  text: string,
  { tokenizer, vocabulary }: ModelText,
  before: string,
): Promise<Opener | undefined> {
  const later = [...(await tokenizer.encodeTarget(` ${text}`))];
  if (vocabulary.spell(later) !== ` ${text}`) return undefined;
  const spaced = before === "" ? (await tokenizer.decode(later)) === text : /\S$/.test(before);
  const bare = spaced ? later : [...(await tokenizer.encodeTarget(text))];
  return { first: vocabulary.spell(bare) === text ? bare : later, later };
}

/** A guide's opener that the vocabulary cannot write is left out. The caller's own is refused. */
export async function encodeOpeners(
  { plan, guide, openers }: StructureOptions,
  model: ModelText,
  before: string,
): Promise<Map<string, Opener[]>> {
  const learnt = typeof guide === "function" ? undefined : guide.openers;
  const byLabel = Object.entries((openers === true ? learnt : openers) || {});
  const encoded = new Map<string, Opener[]>();
  for (const [label, texts] of byLabel.filter(([label]) => plan.includes(label))) {
    const all = await Promise.all(texts.map((text) => encodeOpener(text.trim(), model, before)));
    if (openers !== true && all.includes(undefined)) {
      throw new SteerbeamError(
        "UNSPELLABLE_PHRASE",
        `This model's vocabulary cannot write the opener ${quote(texts[all.indexOf(undefined)])}. Reword it.`,
      );
    }
    encoded.set(
      label,
      all.filter((opener) => opener !== undefined),
    );
  }
  return encoded;
}

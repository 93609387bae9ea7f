// The phrases of one request: the caller's own, and those that its source calls for.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Phrase } from "@steerbeam/metrics";
import { phraseKey } from "@steerbeam/metrics/text";
import type { AddedPhrase, Phrases } from "../constraints/phrases/compile.js";
import { termsIn } from "../constraints/phrases/glossary.js";
import { MOST } from "../options.js";
import { quote } from "../validate.js";
import type { GenerateOptions } from "./options.js";
import type { GenerateWarning } from "./warning.js";

async function extracted(source: string, extract: NonNullable<GenerateOptions["extract"]>, signal: AbortSignal) {
  const found = await (typeof extract === "function"
    ? extract(source, { signal })
    : extract.extract(source, { signal }));
  const texts = Array.isArray(found) ? found.map((each): unknown => each?.text ?? each) : undefined;
  if (texts?.every((text): text is string => typeof text === "string" && /\S/.test(text))) return texts;
  throw new SteerbeamError(
    "INVALID_EXTRACTOR",
    `An extractor must give a list of phrases, none blank, but gave ${quote(found)}.`,
  );
}

/** The phrases that are not yet among `keys`, which it adds to. */
function unseen(phrases: readonly Phrase[], keys: Set<string>, ignoreCase: boolean): Phrase[] {
  return phrases.filter((phrase) => keys.size < keys.add(phraseKey(phrase, ignoreCase)).size);
}

/** One limit binds all that the output must hold. Extracted phrases are the only ones that may be left out. */
export async function phrasesFor(
  source: string,
  options: GenerateOptions,
  signal: AbortSignal,
): Promise<{ phrases: Phrases; warnings: GenerateWarning[] }> {
  const { require = [], forbid = [], ordered = false, ignoreCase = false, phrasesFrom = source } = options;
  const keys = new Set(require.map((phrase) => phraseKey(phrase, ignoreCase)));
  const inflected = options.match === "inflected";
  const terms = options.glossary
    ? termsIn(options.glossary, phrasesFrom, { ignoreCase, inflected, from: options.from })
    : [];
  const held = terms.map(({ target }) => target);
  const distinct = new Set(unseen(held, keys, ignoreCase).map((phrase) => phraseKey(phrase, ignoreCase)));
  const left = new Set(distinct);
  const targets = held.filter((phrase) => {
    const key = phraseKey(phrase, ignoreCase);
    return options.by === "sentence" ? distinct.has(key) : left.delete(key);
  });
  const room = MOST.required - require.length - targets.length;
  if (room < 0) {
    throw new SteerbeamError(
      "TOO_MANY_PHRASES",
      `The source holds ${targets.length} of the glossary's terms` +
        `${require.length > 0 ? `, beside ${require.length} required phrases` : ""}, and one output may be asked for ` +
        `${MOST.required} phrases. Set \`by\` to sentence, or use a smaller glossary.`,
    );
  }
  const found = unseen(options.extract ? await extracted(phrasesFrom, options.extract, signal) : [], keys, ignoreCase);
  const added = [
    ...targets.map((phrase): AddedPhrase => ({ phrase, from: "glossary" })),
    ...found.slice(0, room).map((phrase): AddedPhrase => ({ phrase, from: "extract" })),
  ];
  const message =
    `The last ${found.length - room} extracted phrases were dropped: one output may be asked for ${MOST.required}. ` +
    "Extract fewer, or split the source.";
  return {
    phrases: { require, added, forbid, ordered, ignoreCase, inflected },
    warnings: found.length > room ? [{ code: "PHRASE_DROPPED", message }] : [],
  };
}

// The phrases of one request: the caller's own, and those that its source calls for.
import { SteerbeamError } from "@steerbeam/core-native";
import type { AddedPhrase, Phrases } from "../constraints/phrases/compile.js";
import { glossaryTargets } from "../constraints/phrases/glossary.js";
import { MOST } from "../options.js";
import { quote } from "../validate.js";
import type { GenerateOptions } from "./options.js";

async function extracted(source: string, extract: NonNullable<GenerateOptions["extract"]>, signal: AbortSignal) {
  const found = await (typeof extract === "function"
    ? extract(source, { signal })
    : extract.extract(source, { signal }));
  const texts = Array.isArray(found) ? found.map((each): unknown => each?.text ?? each) : undefined;
  if (texts?.every((text): text is string => typeof text === "string" && /\S/.test(text)))
    return texts.slice(0, MOST.required);
  throw new SteerbeamError(
    "INVALID_EXTRACTOR",
    `An extractor must give a list of phrases, none blank, but gave ${quote(found)}.`,
  );
}

export async function phrasesFor(source: string, options: GenerateOptions, signal: AbortSignal): Promise<Phrases> {
  const { require = [], forbid = [], ordered = false, ignoreCase = false, phrasesFrom = source } = options;
  const targets = options.glossary ? glossaryTargets(options.glossary, phrasesFrom, ignoreCase) : [];
  const found = options.extract ? await extracted(phrasesFrom, options.extract, signal) : [];
  const added = [
    ...targets.map((phrase): AddedPhrase => ({ phrase, from: "glossary" })),
    ...found.map((phrase): AddedPhrase => ({ phrase, from: "extract" })),
  ];
  return { require, added, forbid, ordered, ignoreCase };
}

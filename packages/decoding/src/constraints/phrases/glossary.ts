// Which of a glossary's terms a source holds.
import { foldCase, foldTypography, isWordCharacter, SteerbeamError, wordBoundaries } from "@steerbeam/core-native";
import type { Phrase } from "@steerbeam/metrics";
import { alternativesOf } from "@steerbeam/metrics/text";
import { quote } from "../../validate.js";

/** Terms of the source, each with the phrase that the output must then hold. A frozen one is indexed only once. */
export type Glossary = Readonly<Record<string, Phrase>>;

interface Entry {
  readonly term: string;
  readonly target: Phrase;
}

interface Index {
  /** By the folded term. Those with capitals come first, as the closer match. */
  readonly entries: ReadonlyMap<string, readonly Entry[]>;
  /** The terms' lengths, longest first. */
  readonly lengths: readonly number[];
}

const indexes = new WeakMap<Glossary, Index>();

const plain = (text: string): string => foldTypography(text.normalize("NFC")).trim();
const isText = (value: unknown): boolean => typeof value === "string" && value.length <= 1000 && /\S/.test(value);

/** Refuses a malformed entry. */
export function indexGlossary(glossary: Glossary): Index {
  const known = indexes.get(glossary);
  if (known) return known;
  const entries = new Map<string, Entry[]>();
  for (const [typed, target] of Object.entries(glossary)) {
    const targets = Array.isArray(target) ? target : [target];
    if (!isText(typed) || targets.length === 0 || !targets.every(isText)) {
      throw new SteerbeamError(
        "INVALID_OPTION",
        `\`glossary\` must map each term to a phrase or a list of them, but maps ${quote(typed)} to ${quote(target)}.`,
      );
    }
    const term = plain(typed);
    const key = foldCase(term);
    const others = entries.get(key)?.filter((other) => other.term !== term) ?? [];
    // Terms that differ only in their spaces or quotes are one, and either's target will do.
    const twin = entries.get(key)?.find((other) => other.term === term);
    const all = twin ? [...new Set([twin.target, target].flat())] : alternativesOf(target);
    const entry = { term, target: all.length === 1 ? all[0]! : all };
    entries.set(key, term === key ? [...others, entry] : [entry, ...others]);
  }
  const lengths = [...new Set(Array.from(entries.keys(), ({ length }) => length))].sort((a, b) => b - a);
  if (Object.isFrozen(glossary)) indexes.set(glossary, { entries, lengths });
  return { entries, lengths };
}

/**
 * The targets of the terms that the source holds as whole words, in its order. Of terms that overlap, the first and then
 * the longest counts. A term in lower case is found in any case, and one with capitals only as written: "US" is not "us".
 */
export function glossaryTargets(glossary: Glossary, source: string, ignoreCase: boolean): Phrase[] {
  const { entries, lengths } = indexGlossary(glossary);
  const text = plain(source);
  const folded = foldCase(text);
  const entryAt = (start: number, afterWord: boolean): Entry | undefined => {
    for (const length of lengths) {
      const key = folded.slice(start, start + length);
      const spelt = entries.get(key) ?? [];
      const entry = spelt.find(({ term }) => term === key || text.startsWith(term, start)) ?? (ignoreCase && spelt[0]);
      if (!entry || key.length < length) continue;
      const bounded = wordBoundaries(key);
      const [after] = text.slice(start + length, start + length + 2);
      if (!(bounded.start && afterWord) && !(bounded.end && isWordCharacter(after))) return entry;
    }
    return undefined;
  };
  const targets: Phrase[] = [];
  for (let start = 0; start < text.length; ) {
    const entry = entryAt(start, isWordCharacter([...text.slice(Math.max(0, start - 2), start)].at(-1)));
    if (entry) targets.push(entry.target);
    start += entry?.term.length ?? 1;
  }
  return targets;
}

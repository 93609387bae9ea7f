// Which of a glossary's terms a source holds.
import { foldCase, foldTypography, isWordCharacter, SteerbeamError, wordBoundaries } from "@steerbeam/core-native";
import type { Phrase } from "@steerbeam/metrics";
import { alternativesOf, type Matching } from "@steerbeam/metrics/text";
import { languageOf } from "../../checkpoint/languages.js";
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

/** English plurals, and those of a German noun. */
function pluralEnding(term: string, rest: string, language: string | undefined): string | undefined {
  const english = /(s|x|z|ch|sh)$/.test(term) ? /^es/ : term.endsWith("o") ? /^e?s/ : /^s/;
  const german =
    language === "de" && /^\p{Lu}\p{Ll}{3,}$/u.test(term) ? /^(e[nr]?|n)(?![\p{L}\p{N}])/u.exec(rest) : null;
  return /\p{L}{2}$/u.test(term) ? (english.exec(rest) ?? german)?.[0] : undefined;
}

/**
 * The terms that the source holds as whole words, once for each occurrence, in its order. Of terms that overlap, the first
 * and then the longest counts. A term in lower case is found in any case, and one with capitals only as written: "US" is not "us".
 */
export function termsIn(
  glossary: Glossary,
  source: string,
  { ignoreCase, inflected, from }: Matching & { from?: string },
): Entry[] {
  const { entries, lengths } = indexGlossary(glossary);
  const language = languageOf(from);
  const text = plain(source);
  const folded = foldCase(text);
  const endsWord = (at: number) => !isWordCharacter([...text.slice(at, at + 2)][0]);
  const entryAt = (start: number, length: number, last = ""): Entry | undefined => {
    const written = text.slice(start, start + length - last.length) + last;
    const key = folded.slice(start, start + length - last.length) + last;
    const spelt = key.length === length ? (entries.get(key) ?? []) : [];
    return spelt.find(({ term }) => term === key || term === written) ?? (ignoreCase ? spelt[0] : undefined);
  };
  const matchAt = (start: number, afterWord: boolean): [Entry, length: number] | undefined => {
    for (const length of lengths) {
      const end = start + length;
      const inY = inflected && folded.startsWith("ies", end - 1) && endsWord(end + 2) && entryAt(start, length, "y");
      if (inY && !afterWord) return [inY, length + 2];
      const entry = entryAt(start, length);
      const bounded = entry && wordBoundaries(entry.term);
      if (!entry || (bounded!.start && afterWord)) continue;
      if (!bounded!.end || endsWord(end)) return [entry, length];
      const ending = inflected ? pluralEnding(entry.term, folded.slice(end, end + 4), language) : undefined;
      if (ending && endsWord(end + ending.length)) return [entry, length + ending.length];
    }
    return undefined;
  };
  const terms: Entry[] = [];
  for (let start = 0; start < text.length; ) {
    const [entry, length = 1] =
      matchAt(start, isWordCharacter([...text.slice(Math.max(0, start - 2), start)].at(-1))) ?? [];
    if (entry) terms.push(entry);
    start += length;
  }
  return terms;
}

// What every form of glossary is read into, and the choice of two of its languages.
import type { Glossary } from "@steerbeam/decoding";
import { languageOf } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";

export interface Terms {
  /** A code in lower case, or one of `UNNAMED`. */
  readonly language: string;
  readonly texts: readonly string[];
  /** Those that are found in a source, but never asked for. */
  readonly deprecated?: readonly string[];
}

/** One meaning, with its terms in each language. */
export type Concept = readonly Terms[];

export interface Termbase {
  readonly concepts: readonly Concept[];
  /** The language that the file says it is in. */
  readonly own?: string;
}

/** In place of languages, for a term and its target that serve any pair. */
export const UNNAMED: [string, string] = ["source", "target"];

export interface Direction {
  readonly from?: string;
  readonly to?: string;
}

export function refuse(problem: string): never {
  throw new SteerbeamError("INVALID_GLOSSARY", problem);
}

/** Variants of a language serve for each other, unless their scripts differ. */
const scriptOf = (code: string) =>
  languageOf(code) ? `${languageOf(code)} ${new Intl.Locale(code.replaceAll("_", "-")).maximize().script}` : code;

/** A concept's terms under this very code, or else under a variant of it. */
function termsFor(concept: Concept, code: string, scripts: (code: string) => string): Terms[] {
  const filled = concept.filter(({ texts, deprecated = [] }) => texts.length + deprecated.length > 0);
  const exact = filled.filter(({ language }) => language === code.toLowerCase().replaceAll("_", "-"));
  return exact.length > 0 ? exact : filled.filter(({ language }) => scripts(language) === scripts(code));
}

/** Of two languages, the first is the source. Of more, none is guessed. */
function pairOf({ concepts, own }: Termbase, { from, to }: Direction, name: string): [string, string] {
  const codes = new Set(concepts.flatMap((concept) => concept.map(({ language }) => language)));
  const languages = new Map([...codes].filter((code) => !UNNAMED.includes(code)).map((code) => [scriptOf(code), code]));
  if (languages.size === 0) return UNNAMED;
  const has = `${name} has terms in ${[...languages.values()].join(", ")}`;
  const absent = [from, to].find((code) => code && !languages.has(scriptOf(code)));
  if (absent) refuse(`${has}, and none in ${absent}.`);
  const besides = (code?: string) =>
    [...languages].flatMap(([script, each]) => (code && script === scriptOf(code) ? [] : each));
  const sources = besides(to);
  const source =
    from ??
    sources.find((each) => own && scriptOf(each) === scriptOf(own)) ??
    (languages.size === 2 ? sources[0] : undefined);
  const targets = to ? [to] : besides(source);
  if (!source || targets.length !== 1) refuse(`${has}. Choose two with --from and --to.`);
  return [source, targets[0]!];
}

/** Several targets of one term are alternatives. */
export function glossaryOf(termbase: Termbase, direction: Direction, name: string): Glossary {
  const pair = pairOf(termbase, direction, name);
  const known = new Map<string, string>();
  const scripts = (code: string) => known.get(code) ?? known.set(code, scriptOf(code)).get(code)!;
  const terms = new Map<string, string[]>();
  for (const concept of termbase.concepts) {
    const [from, to] = concept[0]?.language === UNNAMED[0] ? UNNAMED : pair;
    const targets = termsFor(concept, to, scripts).flatMap(({ texts }) => texts);
    const sources = termsFor(concept, from, scripts).flatMap(({ texts, deprecated = [] }) => [...texts, ...deprecated]);
    for (const term of targets.length > 0 ? sources : [])
      terms.set(term, [...new Set([...(terms.get(term) ?? []), ...targets])]);
  }
  if (terms.size === 0) refuse(`${name} has no terms from ${pair[0]} to ${pair[1]}.`);
  return Object.freeze(Object.fromEntries(terms));
}

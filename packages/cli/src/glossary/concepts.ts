// What every form of glossary is read into, and the choice of two of its languages.
import type { Glossary } from "@steerbeam/decoding";
import { languageOf } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";

export interface Terms {
  /** In lower case. A glossary that names none has "source" and "target". */
  readonly language: string;
  readonly texts: readonly string[];
  /** Those that are found in a source, but never asked for. */
  readonly deprecated?: readonly string[];
}

/** One meaning, with its terms in each language. */
export type Concept = readonly Terms[];

export interface Direction {
  readonly from?: string;
  readonly to?: string;
}

export function refuse(problem: string): never {
  throw new SteerbeamError("INVALID_GLOSSARY", problem);
}

/** The same code, or else the same language. */
const among = (languages: readonly string[], code: string) =>
  languages.find((each) => each === code.toLowerCase().replaceAll("_", "-")) ??
  languages.find((each) => languageOf(each) === languageOf(code));

function pairOf(languages: readonly string[], { from, to }: Direction, name: string): [string, string] {
  if (languages[0] === "source") return ["source", "target"];
  const has = `${name} has terms in ${languages.join(", ")}`;
  const [source, target] = [from, to].map((code) =>
    code === undefined ? undefined : (among(languages, code) ?? refuse(`${has}, and none in ${code}.`)),
  );
  const chosen = source ?? languages.find((each) => each !== target);
  const others = target ? [target] : languages.filter((each) => each !== chosen);
  if (!chosen || others.length !== 1) refuse(`${has}. Choose two with --from and --to.`);
  return [chosen, others[0]!];
}

/** Several targets of one term are alternatives. With no `from`, the source is the first language. */
export function glossaryOf(concepts: readonly Concept[], direction: Direction, name: string): Glossary {
  const languages = [...new Set(concepts.flatMap((concept) => concept.map(({ language }) => language)))];
  const [from, to] = pairOf(languages, direction, name);
  const terms = new Map<string, string[]>();
  for (const concept of concepts) {
    const targets = concept.flatMap(({ language, texts }) => (language === to ? texts : []));
    const sources = concept.flatMap(({ language, texts, deprecated = [] }) =>
      language === from ? [...texts, ...deprecated] : [],
    );
    for (const term of targets.length > 0 ? sources : [])
      terms.set(term, [...new Set([...(terms.get(term) ?? []), ...targets])]);
  }
  if (terms.size === 0) refuse(`${name} has no terms${from === "source" ? "" : ` from ${from} to ${to}`}.`);
  return Object.freeze(Object.fromEntries(terms));
}

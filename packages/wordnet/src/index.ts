import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

/** The endings that WordNet's `morphy` takes off a word, each with what it puts in their place. */
const ENDINGS = {
  noun: ["s>", "ses>s", "ves>f", "xes>x", "zes>z", "ches>ch", "shes>sh", "men>man", "ies>y"],
  verb: ["s>", "ies>y", "es>e", "es>", "ed>e", "ed>", "ing>e", "ing>"],
  adj: ["er>", "est>", "er>e", "est>e"],
  adv: [],
};

/** Each string is words between spaces: a synset's lemmas, or an irregular form and then its base forms. */
interface StoredPart {
  readonly synsets: readonly string[];
  readonly exceptions: readonly string[];
}

/** Gives a word's synonyms as one part of speech. */
type Part = (word: string) => string[];

function indexPart(stored: StoredPart, rules: readonly string[]): Part {
  const synonyms = new Map<string, string[]>();
  for (const synset of stored.synsets) {
    const lemmas = synset.split(" ");
    const words = lemmas.filter((lemma) => !/[A-Z_]/.test(lemma));
    for (const lemma of lemmas) {
      const key = lemma.toLowerCase();
      synonyms.set(key, synonyms.get(key)?.concat(words) ?? words);
    }
  }
  const irregular = new Map(stored.exceptions.map((line) => line.split(" ")).map(([form, ...bases]) => [form, bases]));
  const endings = rules.map((rule) => rule.split(">") as [string, string]);
  const regularBases = (word: string) =>
    endings.filter(([ending]) => word.endsWith(ending)).map(([ending, base]) => word.slice(0, -ending.length) + base);
  return (word) => [word, ...(irregular.get(word) ?? regularBases(word))].flatMap((form) => synonyms.get(form) ?? []);
}

function load(): Part[] {
  const file = readFileSync(new URL("../data/wordnet.json.gz", import.meta.url));
  const { parts } = JSON.parse(gunzipSync(file).toString()) as { parts: Record<string, StoredPart> };
  return Object.entries(ENDINGS).map(([name, rules]) => indexPart(parts[name]!, rules));
}

let parts: Part[] | undefined;

/** Pass it as METEOR's `synonyms`. The data load at the first look-up. */
export const wordnet = {
  name: "wordnet-3.0",

  /** The single lower-case words that share a sense with any base form of `word`, as NLTK's `synsets` finds them. */
  synonymsOf(word: string): string[] {
    parts ??= load();
    const lower = word.toLowerCase();
    return [...new Set(parts.flatMap((part) => part(lower)))];
  },
};

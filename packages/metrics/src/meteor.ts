import { type Splitting, splitTokens } from "@steerbeam/core-native";
import { type TextMetric, textMetric } from "./metric.js";
import { withMethods } from "./options.js";
import { type Preprocess, textScorer } from "./text-scorer.js";
import { type WordTokenizer, wordTokenizer, wordTokenizerRule } from "./tokenizers.js";

/** A source of synonyms, such as `wordnet` from the package `@steerbeam/wordnet`. */
export interface Thesaurus {
  /** Shown in signatures. */
  readonly name: string;
  synonymsOf(word: string): readonly string[];
}

export interface MeteorOptions {
  /** Applied to the lower-cased text. @default "13a" */
  readonly tokenizer?: WordTokenizer;
  /** Adds the synonym stage. */
  readonly synonyms?: Thesaurus;
}

export interface MeteorScores {
  /** From 0 to 1. */
  readonly score: number;
  /** Which METEOR this is: "nltk-exact-stem" or "nltk-exact-stem-synonym". Neither is comparable with METEOR 1.5. */
  readonly variant: string;
}

/** Puts the synonyms of a candidate's stems before it, in the form that the kernel reads. */
function withSynonyms(thesaurus: Thesaurus, splitting: Splitting): Preprocess {
  const line = (stem: string) => {
    const words = thesaurus.synonymsOf(stem).filter((synonym) => !/\s/.test(synonym));
    return ` ${words.join(" ")}\n`;
  };
  return (text) => `${splitTokens(text, splitting, { stem: true }).map(line).join("")}\0${text}`;
}

/** METEOR, equal to NLTK's `meteor_score`. A corpus's score is the mean of its items'. */
export const meteor: TextMetric<MeteorOptions, MeteorScores> = textMetric({
  name: "meteor",
  rules: { tokenizer: wordTokenizerRule, synonyms: withMethods("a thesaurus, such as wordnet", "synonymsOf") },
  scorer({ tokenizer = "13a", synonyms }: MeteorOptions) {
    const { splitting, preprocess, warnings } = wordTokenizer(tokenizer, true);
    const variant = synonyms ? "nltk-exact-stem-synonym" : "nltk-exact-stem";
    return textScorer<MeteorScores>({
      name: "meteor",
      width: 1,
      kernel: { kind: "meteor", splitting, synonyms: synonyms !== undefined },
      preprocess,
      preprocessCandidate: synonyms && withSynonyms(synonyms, splitting),
      settings: () => ({ variant, tok: tokenizer, syn: synonyms?.name ?? false }),
      scores: ({ values, at, count }) => ({ score: values[at]! / count, variant }),
      mainScores: ({ score }) => ({ meteor: score }),
      warnings,
    });
  },
});

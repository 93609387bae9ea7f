// Sentences, words and whole-word search, which the metrics share with the decoder. This entry is not public API.
export { foldCase, foldTypography, isWordCharacter, wordBoundaries } from "@steerbeam/core-native";
export { gramsOf, SourceIndex, sentencesIn, stemOf, type TextSpan, WORD, wordsOf } from "./evidence.js";
export {
  beginsFact,
  DIGIT,
  factsIn,
  isFact,
  KnownFacts,
  LEADING_POINT,
  LETTER,
  OPENS_NUMBER,
  opensSentence,
  plainNumber,
} from "./facts.js";
export {
  alternativesOf,
  canonicalForms,
  findPhrases,
  type Matching,
  type Phrase,
  type PhraseMatch,
  patternsOf,
  phraseKey,
} from "./phrases.js";
export { sentenceEnd, splitSentences } from "./sentences.js";
export {
  BLEND,
  blended,
  type Entailment,
  type Examined,
  examine,
  SUPPORTED,
  type Verdict,
  verdictsOn,
} from "./support.js";

// MReD does not say which way a decision goes, so rules infer it from the sentence.

const FAVOURS = /\baccept(?:ed|ance|ing|able)?\b|\b(?:ready|suitable) for publication\b/i;
const REFUSES = /\breject|\bresubmi|\b(?:future|another|different|other) (?:venue|conference)/i;
const DENIES = /\b(?:not|cannot|no|unable|against|below|short|before|insufficient|unfortunately)\b|n't/i;

export type Verdict = "accept" | "reject";

/** `undefined` for a sentence that says neither. */
export function verdictOf(sentence: string): Verdict | undefined {
  if (FAVOURS.test(sentence) && DENIES.test(sentence)) return "reject";
  if (FAVOURS.test(sentence) === REFUSES.test(sentence)) return undefined;
  return FAVOURS.test(sentence) ? "accept" : "reject";
}

// MReD does not say which way a decision goes, so rules read it off the sentence.

const FAVOURS = /\baccept(?:ed|ance|ing|able)?\b|\b(?:ready|suitable) for publication\b/i;
const REFUSES = /\breject|\bresubmi|\b(?:future|another|different|other) (?:venue|conference)/i;
const DENIES = /\b(?:not|cannot|no|unable|against|below|short|before|insufficient|unfortunately)\b|n't/i;

/** "accept", "reject", or `undefined` for a sentence that says neither. */
export function verdictOf(sentence) {
  if (FAVOURS.test(sentence) && DENIES.test(sentence)) return "reject";
  if (FAVOURS.test(sentence) === REFUSES.test(sentence)) return undefined;
  return FAVOURS.test(sentence) ? "accept" : "reject";
}

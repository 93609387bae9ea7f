// What the other workspaces share with the metrics. None of it is promised to users.

export { bertScoreModel } from "./bertscore-models.js";
export { isRecord } from "./options.js";
export { alternativesOf, canonicalForms, findPhrases, type PhraseMatch, phraseKey } from "./phrases.js";
export { sentenceEnd } from "./sentences.js";

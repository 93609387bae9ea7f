export { SteerbeamError } from "@steerbeam/core-native";
export type { Phrase, PhraseMatch } from "./phrases.js";
export { splitSentences } from "./sentences.js";

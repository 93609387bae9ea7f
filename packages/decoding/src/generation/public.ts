export type { LogitsRule, RuleEdits } from "../search/rules.js";
export type { SentenceEnd } from "../search/sentence-ending.js";
export type { LabelProbabilities } from "../search/tree.js";
export type { GenerateInput, GenerateOutcome, TextGenerator } from "./generator.js";
export { type GeneratorOptions, loadGenerator } from "./load.js";
export type { GenerateOptions, StructureOptions } from "./options.js";
export type { GenerateResult, Output, PlannedSentence, Warning } from "./result.js";

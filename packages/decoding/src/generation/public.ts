export type { Glossary } from "../constraints/glossary.js";
export type { Constraint } from "../constraints/phrases.js";
export type { LogitsRule, RuleEdits } from "../search/rules.js";
export type { SentenceEnd } from "../search/sentence-ending.js";
export type { LabelProbabilities } from "../search/tree.js";
export type { GenerateInput, GenerateOutcome, TextGenerator } from "./generator.js";
export { type GeneratorOptions, loadGenerator } from "./load.js";
export type { ExtractFunction, GenerateOptions, StructureOptions } from "./options.js";
export type { GenerateResult, Output, PlannedSentence, Warning } from "./result.js";

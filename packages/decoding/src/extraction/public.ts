export type { CutOff, ExtractedPhrase, ExtractOptions, Extractor } from "./extractor.js";
export { type ExtractorOptions, loadExtractor } from "./load.js";

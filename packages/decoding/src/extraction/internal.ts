export { seededRandom } from "../training/split.js";
export { checkCutOff } from "./extractor.js";
export { goldKeys, type Quality } from "./quality.js";
export { checkExtractorTraining, type ExtractorExample, type ExtractorReport, trainExtractor } from "./train.js";
export { keyOf } from "./words.js";

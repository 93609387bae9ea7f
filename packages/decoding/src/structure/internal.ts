export { checkHeadPath } from "../training/head-file.js";
export type { Evaluation } from "./evaluation.js";
export type { Passage } from "./examples.js";
export { trainGuide } from "./train-guide.js";
export { trainTagger } from "./train-tagger.js";
export type { TrainingOptions, TrainingProgress, TrainingReport } from "./training.js";

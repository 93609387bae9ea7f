// What the command line needs of this package. None of it is promised to users.

export { measureLimits } from "@steerbeam/core-native";
export { resolveCheckpoint } from "./checkpoint/index.js";
export { loadCopyGateFor } from "./copying/gate.js";
export { type CopyExample, type CopyGateReport, trainCopyGate } from "./copying/train.js";
export { installCudaProvider } from "./doctor/cuda.js";
export { describeMachine, examineMachine, type MachineReport } from "./doctor/machine.js";
export { type CachedModel, type CacheReport, examineCaches, type Removal, removeModel } from "./doctor/models.js";
export { checkCutOff } from "./extraction/extractor.js";
export { goldKeys, type Quality } from "./extraction/quality.js";
export {
  checkExtractorTraining,
  type ExtractorExample,
  type ExtractorReport,
  trainExtractor,
} from "./extraction/train.js";
export { keyOf } from "./extraction/words.js";
export { readAhead } from "./generation/generator.js";
export { openGenerator, type Setup } from "./generation/load.js";
export { checkOptions } from "./generation/options.js";
export { resolveLoadOptions } from "./load-options.js";
export { PHASES } from "./profile/events.js";
export { readOperatorTimes } from "./profile/operators.js";
export { segmentsOf } from "./search/draft.js";
export type { Evaluation } from "./structure/evaluation.js";
export type { Passage } from "./structure/examples.js";
export { trainGuide } from "./structure/train-guide.js";
export { trainTagger } from "./structure/train-tagger.js";
export type { TrainingOptions, TrainingProgress, TrainingReport } from "./structure/training.js";
export { identify } from "./training/base-model.js";
export { checkHeadPath } from "./training/head-file.js";
export { seededRandom } from "./training/split.js";

// For tools/ and benchmarks/ alone.

export { glossaryTargets } from "./constraints/glossary.js";
export { boundGraph } from "./graph/bound/pass.js";
export { WeightFile } from "./graph/onnx/weight-file.js";
export { needLibrary } from "./runtime/bound/library.js";
export { loadGeneratorEngine } from "./runtime/load.js";
export { readHead, writeHead } from "./training/head-file.js";

// What the command line, the tools and the benchmarks need of this package. None of it is promised to users.

export { measureLimits } from "@steerbeam/core-native";
export { resolveCheckpoint } from "./checkpoint/index.js";
export { languageName, languageOf } from "./checkpoint/languages.js";
export { locate } from "./checkpoint/locate.js";
export { termsIn } from "./constraints/phrases/glossary.js";
export { extractProviders, installCudaProvider } from "./diagnostics/doctor/cuda.js";
export { type Forecast, forecastModel } from "./diagnostics/doctor/forecast.js";
export { describeMachine, examineMachine, type MachineReport } from "./diagnostics/doctor/machine.js";
export {
  type CachedModel,
  type CacheReport,
  examineCaches,
  type Removal,
  removeModel,
  type Verdict,
  verifyModels,
} from "./diagnostics/doctor/models.js";
export { PHASES } from "./diagnostics/profile/events.js";
export { readOperatorTimes } from "./diagnostics/profile/operators.js";
export { readAhead } from "./generation/generator.js";
export { openGenerator, type Setup } from "./generation/load.js";
export { checkOptions, isInPieces } from "./generation/options.js";
export { shapeNamedIn } from "./generation/shape-checks.js";
export { withoutSpans } from "./generation/translation/spans.js";
export { identify } from "./heads/base-model.js";
export { loadCopyGateFor } from "./heads/copy-gate/gate.js";
export { type CopyExample, type CopyGateReport, trainCopyGate } from "./heads/copy-gate/train.js";
export { checkCutOff } from "./heads/extractor/extractor.js";
export { goldKeys, type Quality } from "./heads/extractor/quality.js";
export {
  checkExtractorTraining,
  type ExtractorExample,
  type ExtractorReport,
  trainExtractor,
} from "./heads/extractor/train.js";
export { keyOf } from "./heads/extractor/words.js";
export { trainGuide } from "./heads/guide/train.js";
export { checkHeadPath, readHead, writeHead } from "./heads/head-file.js";
export type { Evaluation } from "./heads/labels/evaluation.js";
export type { Passage } from "./heads/labels/examples.js";
export type { TrainingOptions, TrainingReport } from "./heads/labels/training.js";
export { seededRandom } from "./heads/split.js";
export { trainTagger } from "./heads/tagger/train.js";
export { nativeGraph } from "./runtime/backends/native/pass.js";
export { WeightFile } from "./runtime/graphs/weight-file.js";
export { loadEncoderEngine, loadGeneratorEngine } from "./runtime/load.js";
export { resolveLoadOptions } from "./runtime/load-options.js";
export { bundledPackage, cudaProviderOf, findLibrary, librariesOf } from "./runtime/onnxruntime.js";
export { DEFAULT_CHECKER } from "./scorers/support/checker.js";
export { segmentsOf } from "./search/draft.js";

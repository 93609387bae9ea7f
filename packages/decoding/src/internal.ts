// What the command line needs of this package. None of it is promised to users.

export { measureLimits } from "@steerbeam/core-native";
export { resolveCheckpoint } from "./checkpoint/index.js";
export * from "./copying/internal.js";
export { installCudaProvider } from "./doctor/cuda.js";
export { describeMachine, examineMachine, type MachineReport } from "./doctor/machine.js";
export { type CachedModel, type CacheReport, examineCaches, type Removal, removeModel } from "./doctor/models.js";
export * from "./extraction/internal.js";
export { readAhead } from "./generation/generator.js";
export * from "./generation/internal.js";
export { openGenerator, type Setup } from "./generation/load.js";
export { checkOptions } from "./generation/options.js";
export { resolveLoadOptions } from "./load-options.js";
export { PHASES } from "./profile/events.js";
export { readOperatorTimes } from "./profile/operators.js";
export * from "./structure/internal.js";
export { identify } from "./training/base-model.js";

// What the command line needs of this package. None of it is promised to users.

export { examineMachine, type MachineReport } from "./doctor/machine.js";
export { type CachedModel, type CacheReport, examineCaches, type Removal, removeModel } from "./doctor/models.js";
export { readAhead } from "./generation/generator.js";
export { checkOptions } from "./generation/options.js";

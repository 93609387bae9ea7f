export { type CopyGate, loadCopyGate } from "./gate.js";
export { type CopyExample, type CopyGateOptions, type CopyGateReport, trainCopyGate } from "./train.js";

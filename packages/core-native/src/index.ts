export * from "./banks.js";
export * from "./cpu.js";
export * from "./errors.js";
export * from "./model.js";
export * from "./phrase-matcher.js";
export * from "./select.js";
export * from "./telemetry.js";
export * from "./text.js";
export { isWordCharacter, wordBoundaries } from "./words.js";

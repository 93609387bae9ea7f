export * from "./cpu.js";
export * from "./errors.js";
export * from "./select.js";

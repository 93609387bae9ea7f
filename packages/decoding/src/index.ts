export { SteerbeamError } from "@steerbeam/core-native";
export type { LoadProgress } from "./checkpoint/types.js";
export type { LoadOptions } from "./load-options.js";

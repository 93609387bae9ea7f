import { availableParallelism, cpus } from "node:os";
import { defaultIsa } from "@steerbeam/core-native";

/** One line that says what the figures were measured on. */
export function describeMachine() {
  return `${cpus()[0].model.trim()}, ${availableParallelism()} cores, ${defaultIsa} kernels, Node ${process.versions.node}`;
}

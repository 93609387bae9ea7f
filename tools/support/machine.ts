import { availableParallelism, cpus } from "node:os";
import { defaultIsa } from "@steerbeam/core-native";

/** One line that says what the figures were measured on. */
export function describeMachine(): string {
  const cpu = cpus()[0]?.model.trim() ?? "an unknown CPU";
  return `${cpu}, ${availableParallelism()} cores, ${defaultIsa} kernels, Node ${process.versions.node}`;
}

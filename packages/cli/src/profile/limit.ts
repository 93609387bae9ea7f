// The roofline (Williams, Waterman and Patterson, 2009): a step takes at least as long as its memory reads, and at
// least as long as its arithmetic.
import { measureLimits, type Setup } from "@steerbeam/decoding/internal";
import type { Limit } from "./saved.js";
import { mean, ratio, sum } from "./statistics.js";
import { eventsOf, type Run } from "./summary.js";

/** Larger than any CPU's cache. */
const LARGEST_PROBE = 2 ** 29;

/** The probe reads as much as a step does, so that a model which fits a cache is compared with that cache's bandwidth. */
export function probeMachine(runs: readonly Run[], { threads, precision, facts }: Setup): Limit["machine"] {
  const bytes = facts.cost.step.weightBytes + mean(eventsOf(runs, "step").map((step) => step.keyValueBytes));
  // 4-bit weights are multiplied as 8-bit ones.
  const arithmetic = precision.startsWith("int") ? "int8" : "fp32";
  return measureLimits(threads, Math.min(Math.ceil(bytes), LARGEST_PROBE), arithmetic);
}

export function limitOf(runs: readonly Run[], machine: Limit["machine"]): Limit {
  const steps = eventsOf(runs, "step");
  const bytes = steps.map((step) => step.weightBytes + step.keyValueBytes);
  const operations = steps.map((step) => step.operations);
  const readingMs = bytes.map((count) => (1000 * count) / machine.bytesPerSecond);
  const computingMs = operations.map((count) => (1000 * count) / machine.operationsPerSecond);
  // This includes time that `phaseTimes` would attribute to overlapping work.
  const ms = sum(eventsOf(runs, "phase").map(({ phase, start, end }) => (phase === "model" ? end - start : 0)));
  return {
    bound: sum(readingMs) >= sum(computingMs) ? "memory" : "arithmetic",
    reached: ratio(sum(readingMs.map((reading, index) => Math.max(reading, computingMs[index]!))), ms),
    machine,
    step: { ms: ratio(ms, steps.length), bytes: mean(bytes), operations: mean(operations) },
  };
}

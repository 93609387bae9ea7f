// ONNX Runtime's profiler slows a step and cannot be paused, so operators are timed in a short run of their own.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ProfileEvent } from "@steerbeam/decoding";
import { readOperatorTimes } from "@steerbeam/decoding/internal";
import { outcomesFrom } from "../generate/inputs.js";
import type { Settings } from "./flags.js";
import type { Measurement } from "./saved.js";
import { loadObserved, type Workload } from "./workload.js";

/** Runs of the step's graph. Each adds up to a megabyte to the trace. */
const ENOUGH_RUNS = 100;

async function traceFirstSteps(settings: Settings, workload: Workload, prefix: string) {
  let runs = 0;
  const onProfile = (event: ProfileEvent) => {
    if (event.kind !== "step") return;
    if (++runs >= ENOUGH_RUNS) void runner.dispose();
  };
  const { runner, generator } = await loadObserved(settings, onProfile, prefix);
  try {
    // Each graph's first run is left out, and the inputs may need only one of the encoder. A model may refuse this text.
    await generator.generate("A text.", { minNewTokens: 0, maxNewTokens: 1 }).catch(() => {});
    for await (const _ of outcomesFrom(workload, runner)) if (runs >= ENOUGH_RUNS) break;
  } catch (error) {
    // Disposal rejects the inputs that are under way.
    if (runs < ENOUGH_RUNS) throw error;
  } finally {
    await runner.dispose();
  }
}

export async function timeOperators(
  settings: Settings,
  workload: Workload,
): Promise<Pick<Measurement, "operators" | "encoderOperators">> {
  const folder = await mkdtemp(join(tmpdir(), "steerbeam-operators-"));
  const prefix = join(folder, "trace");
  return traceFirstSteps(settings, workload, prefix)
    .then(() => readOperatorTimes(prefix))
    .then(({ step, encoder }) => ({ operators: step, encoderOperators: encoder }))
    .finally(() => rm(folder, { recursive: true, force: true }));
}

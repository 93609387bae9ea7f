// ONNX Runtime's profiler slows a step and cannot be paused, so operators are timed in a short run of their own.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ProfileEvent } from "@steerbeam/decoding";
import { openGenerator, readOperatorTimes, type Setup } from "@steerbeam/decoding/internal";
import type { GenerationFlags } from "../generate/flags.js";
import { outcomesOf } from "../generate/inputs.js";
import { Job } from "../generate/job.js";
import type { Measurement } from "./saved.js";
import type { Workload } from "./workload.js";

/** Runs of the step's graph. Each adds up to a megabyte to the trace. */
const ENOUGH_RUNS = 100;

export async function timeOperators(
  flags: GenerationFlags,
  workload: Workload,
  { runtime }: Setup,
): Promise<Measurement["operators"]> {
  const folder = await mkdtemp(join(tmpdir(), "steerbeam-operators-"));
  const prefix = join(folder, "trace");
  let runs = 0;
  const onProfile = (event: ProfileEvent) => {
    if (event.kind !== "step") return;
    runs += runtime === "bound" ? 1 : event.inputs;
    if (runs >= ENOUGH_RUNS) void job.dispose();
  };
  let job: Job;
  try {
    job = await Job.load(flags, async (name, options) => {
      return (await openGenerator(name, { ...options, onProfile }, { profilePrefix: prefix })).generator;
    });
    try {
      for await (const _ of outcomesOf(workload, job, flags.batch)) if (runs >= ENOUGH_RUNS) break;
    } catch (error) {
      // Disposal rejects the inputs that are under way.
      if (runs < ENOUGH_RUNS) throw error;
    } finally {
      await job.dispose();
    }
    return await readOperatorTimes(prefix);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

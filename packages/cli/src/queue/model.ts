// A worker's model. It runs in a child process, so a crash spares the worker and no step delays the renewal of a lock.
import { SteerbeamError } from "@steerbeam/metrics";
import type { GenerationFlags } from "../generate/flags.js";
import { seeded } from "../generate/inputs.js";
import { Job } from "../generate/job.js";
import { RowReader } from "../generate/rows.js";
import { type Reply, taskFlagsOf, taskSchema } from "./protocol.js";

let loaded: { readonly job: Job; readonly own: GenerationFlags };

export async function load(own: GenerationFlags): Promise<void> {
  // Ctrl-C reaches both processes, and the worker decides when this one stops.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
  loaded = { job: await Job.load(own), own };
}

export async function run(data: unknown): Promise<Reply> {
  try {
    const task = taskSchema.parse(data);
    const flags = { ...taskFlagsOf(task.flags), ...loaded.own };
    const { source, controls, body, row } = new RowReader(flags).request(task.row);
    const adjust = (options: Parameters<typeof seeded>[0]) => seeded(options, task.seed);
    return { result: await loaded.job.generate(source, controls, { body, row, flags, adjust }) };
  } catch (error) {
    if (error instanceof SteerbeamError) return { error: { code: error.code, message: error.message } };
    return { error: { code: "WORKER_FAILED", message: `The worker failed: ${(error as Error).message}` } };
  }
}

// The process in which a worker's model runs. Its argument is the worker's flags; see model-process.ts.
import { SteerbeamError } from "@steerbeam/metrics";
import type { GenerationFlags } from "../generate/flags.js";
import { seeded } from "../generate/inputs.js";
import { Job } from "../generate/job.js";
import { RowReader } from "../generate/rows.js";
import type { FromChild, ToChild } from "./model-process.js";
import { type Reply, taskFlagsOf, taskSchema } from "./protocol.js";

const own = JSON.parse(process.argv[2]!) as GenerationFlags;
const send = (message: FromChild) => process.send!(message, undefined, undefined, () => {});

function errorOf(error: unknown): { code: string; message: string } {
  if (error instanceof SteerbeamError) return { code: error.code, message: error.message };
  return { code: "WORKER_FAILED", message: `The worker failed: ${(error as Error).message}` };
}

async function run(job: Job, data: unknown): Promise<Reply> {
  try {
    const task = taskSchema.parse(data);
    const flags = { ...taskFlagsOf(task.flags), ...own };
    const { source, controls, body, row } = new RowReader(flags).request(task.row);
    const adjust = (options: Parameters<typeof seeded>[0]) => seeded(options, task.seed);
    return { result: await job.generate(source, controls, { body, row, flags, adjust }) };
  } catch (error) {
    return { error: errorOf(error) };
  }
}

// Ctrl-C reaches both processes, and the worker decides when this one stops.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
process.on("disconnect", () => process.exit());

try {
  const job = await Job.load(own);
  process.on("message", async ({ id, task }: ToChild) => send({ id, reply: await run(job, task) }));
  send({ loaded: true });
} catch (error) {
  send({ loaded: false, error: errorOf(error) });
}

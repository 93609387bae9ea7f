import type { Admission } from "./admission.js";
import type { Job, Lane } from "./lane.js";

/** Gives each job, once there is room for it, to the lane that has the fewest. */
export class Scheduler {
  readonly #jobs: number[];

  constructor(
    private readonly lanes: readonly Lane[],
    private readonly admission: Admission,
  ) {
    this.#jobs = lanes.map(() => 0);
  }

  async run<Result>(job: Job<Result>): Promise<Result> {
    const leave = await this.admission.enter(job.context.length);
    const index = this.#jobs.indexOf(Math.min(...this.#jobs));
    this.#jobs[index]!++;
    try {
      return await this.lanes[index]!.run(job);
    } finally {
      this.#jobs[index]!--;
      leave();
    }
  }
}

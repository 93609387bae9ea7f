// Runs a worker's jobs together, and finds the one to blame for a crash.
import { SteerbeamError } from "@steerbeam/metrics";
import type { Job } from "bullmq";
import { differences, type Fingerprint, loadedFingerprint } from "../generate/fingerprint.js";
import type { GenerationFlags } from "../generate/flags.js";
import { listed, report } from "../messages.js";
import { ModelProcess } from "./model-process.js";
import type { Reply } from "./protocol.js";

/** A row fails once it has been alone in this many crashes. */
const MOST_CRASHES = 3;

const CRASHED: Reply = {
  error: {
    code: "WORKER_CRASHED",
    message: `The row crashed a worker ${MOST_CRASHES} times while it ran alone. It may need more memory than they have.`,
  },
};

/**
 * A crash takes down a whole batch, so it says nothing of any one row. Each of them then runs alone, and counts its try
 * in Redis beforehand, so that the count holds even if the machine goes down.
 */
export class RowRunner {
  /** Rejects if the model cannot be loaded again. The worker's jobs then go back to the queue as their locks lapse. */
  readonly broken: Promise<never>;
  #break!: (error: unknown) => void;
  #process: ModelProcess;
  #ready: Promise<void>;
  #restarting = false;
  readonly #together = new Set<Promise<unknown>>();
  #lastAlone: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly flags: GenerationFlags,
    private readonly loaded: Fingerprint,
  ) {
    this.broken = new Promise((_, reject) => {
      this.#break = reject;
    });
    this.#process = new ModelProcess(flags);
    this.#ready = this.#process.loaded;
  }

  get ready(): Promise<void> {
    return this.#ready;
  }

  async run(job: Job): Promise<Reply> {
    // A stalled job was held by a worker that vanished.
    let reply = job.stalledCounter > 0 ? undefined : await this.#runTogether(job);
    while (!reply) reply = await this.#runAlone(job);
    return reply;
  }

  stop(): void {
    this.#process.stop();
  }

  #runTogether(job: Job): Promise<Reply | undefined> {
    const reply = this.#lastAlone.then(async () => (await this.#living()).run(job.data));
    this.#together.add(reply);
    return reply.finally(() => this.#together.delete(reply));
  }

  #runAlone(job: Job): Promise<Reply | undefined> {
    const reply = Promise.allSettled([this.#lastAlone, ...this.#together]).then(async () => {
      const crashes = Number(job.progress);
      if (crashes >= MOST_CRASHES) return CRASHED;
      const model = await this.#living();
      await job.updateProgress(crashes + 1);
      const answer = await model.run(job.data);
      if (answer) await job.updateProgress(crashes);
      return answer;
    });
    this.#lastAlone = reply.catch(() => {});
    return reply;
  }

  async #living(): Promise<ModelProcess> {
    if (this.#process.ended && !this.#restarting) {
      this.#restarting = true;
      this.#ready = this.#restart().catch((error) => {
        this.#break(error);
        // No row is at fault, so none may fail.
        return new Promise(() => {});
      });
    }
    await this.#ready;
    return this.#process;
  }

  async #restart(): Promise<void> {
    report("warning", `The model's process ended (${this.#process.ended}). Its rows will run again, one at a time.`);
    const changed = differences(this.loaded, await loadedFingerprint(this.flags));
    if (changed.length > 0) {
      throw new SteerbeamError("WORKER_FAILED", `${listed(changed)} changed under the worker. Start it again.`);
    }
    this.#process = new ModelProcess(this.flags);
    await this.#process.loaded;
    this.#restarting = false;
  }
}

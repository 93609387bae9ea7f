// Runs a worker's jobs together, and isolates the row that causes a crash.
import { SteerbeamError } from "@steerbeam/metrics";
import type { Job } from "bullmq";
import { differences, type Fingerprint, loadedFingerprint } from "../generate/fingerprint.js";
import type { GenerationFlags } from "../generate/flags.js";
import { listed, warn } from "../messages.js";
import { Child } from "../rpc.js";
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
 * A crash takes down a whole batch, so it does not show which row caused it. Each row then runs alone. Its attempt is counted
 * in Redis beforehand, so that the count holds even if the machine goes down.
 */
export class RowRunner {
  /** Rejects if the model cannot be loaded. */
  ready: Promise<void>;
  #process!: Child<typeof import("./model.js")>;
  #restarting = false;
  readonly #together = new Set<Promise<unknown>>();
  #lastAlone: Promise<unknown> = Promise.resolve();

  /** `giveUp` is called if the model cannot be loaded again. The jobs then go back to the queue as their locks lapse. */
  constructor(
    private readonly flags: GenerationFlags,
    private readonly loaded: Fingerprint,
    private readonly giveUp: (error: unknown) => void,
  ) {
    this.ready = this.#start();
  }

  async run(job: Job): Promise<Reply> {
    // A stalled job was held by a worker that died.
    let reply = job.stalledCounter > 0 ? undefined : await this.#runTogether(job);
    while (!reply) reply = await this.#runAlone(job);
    return reply;
  }

  stop(): void {
    this.#process.stop();
  }

  #start(): Promise<void> {
    const onEnd = (how: string) =>
      new SteerbeamError("WORKER_FAILED", `The model's process ended (${how}) while it loaded.`);
    this.#process = new Child(new URL("model.js", import.meta.url), onEnd);
    return this.#process.call.load(this.flags);
  }

  /** Gives `undefined` if the process ends first. */
  #send(job: Job): Promise<Reply | undefined> {
    return this.#process.call.run(job.data).catch(() => undefined);
  }

  #runTogether(job: Job): Promise<Reply | undefined> {
    const reply = this.#lastAlone.then(() => this.#revive()).then(() => this.#send(job));
    this.#together.add(reply);
    return reply.finally(() => this.#together.delete(reply));
  }

  #runAlone(job: Job): Promise<Reply | undefined> {
    const reply = Promise.allSettled([this.#lastAlone, ...this.#together]).then(async () => {
      const crashes = Number(job.progress);
      if (crashes >= MOST_CRASHES) return CRASHED;
      await this.#revive();
      await job.updateProgress(crashes + 1);
      const answer = await this.#send(job);
      if (answer) await job.updateProgress(crashes);
      return answer;
    });
    this.#lastAlone = reply.catch(() => {});
    return reply;
  }

  #revive(): Promise<void> {
    if (this.#process.ended && !this.#restarting) {
      this.#restarting = true;
      // No row is at fault, so none may fail: if the restart does, they wait until the worker has gone.
      this.ready = this.#restart().catch((error) => new Promise(() => this.giveUp(error)));
    }
    return this.ready;
  }

  async #restart(): Promise<void> {
    warn(`The model's process ended (${this.#process.ended}). Its rows will run again, one at a time.`);
    const changed = differences(this.loaded, await loadedFingerprint(this.flags));
    if (changed.length > 0) {
      throw new SteerbeamError("WORKER_FAILED", `${listed(changed)} changed under the worker. Start it again.`);
    }
    await this.#start();
    this.#restarting = false;
  }
}

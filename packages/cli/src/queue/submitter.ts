// `generate --queue`: submits rows as jobs, and collects their results.
import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { GenerateResult } from "@steerbeam/decoding";
import { checkOptions } from "@steerbeam/decoding/internal";
import { SteerbeamError } from "@steerbeam/metrics";
import { type Job, Queue } from "bullmq";
import { onEarlyExit } from "../exit.js";
import { differences, type Fingerprint, loadedFingerprint } from "../generate/fingerprint.js";
import { controlsOf, decodingOf, type GenerationFlags } from "../generate/flags.js";
import type { Input, Runner } from "../generate/inputs.js";
import { inform, listed } from "../messages.js";
import { Connection } from "./connection.js";
import {
  HEARTBEAT_TTL_MS,
  PREFIX,
  queueNameOf,
  type Reply,
  readHeartbeats,
  type Task,
  taskFlagsOf,
} from "./protocol.js";

interface Pending {
  readonly id: string;
  readonly task: Task;
  /** The length of the task's JSON. */
  readonly size: number;
  readonly resolve: (result: GenerateResult) => void;
  readonly reject: (error: unknown) => void;
}

/** Rows under way: enough to keep the workers fed while one slow row holds up the output, and no more. */
const WINDOW = { least: 512, batches: 4, most: 32_768 };
/** The limits of one request to Redis. */
const CHUNK = { jobs: 256, size: 2 ** 24 };
const POLL_MS = { least: 5, most: 200 };
const CHECK_WORKERS_MS = 1000;
/** Long enough for a worker to start, and for a dead one's heartbeat to lapse. */
const MISMATCH_MS = HEARTBEAT_TTL_MS + 2000;
/** How long results are kept for a killed run to resume. BullMQ removes an older job only as another one ends. */
const KEPT = { age: 24 * 3600 };

function firstChunk(rows: Iterable<Pending>, most: number): Pending[] {
  const chunk: Pending[] = [];
  let size = 0;
  for (const row of rows) {
    size += row.size;
    if (chunk.push(row) === most || size > CHUNK.size) break;
  }
  return chunk;
}

/**
 * Results are read from the jobs themselves, oldest first. BullMQ's events would be faster, but they are trimmed
 * and can be lost in a restart, and a job that Redis has lost sends none.
 */
export class Submitter implements Runner {
  readonly #queue: Queue<Task, Reply>;
  readonly #pending = new Map<string, Pending>();
  readonly #events = new EventEmitter();
  readonly #started = performance.now();
  readonly #unregister = onEarlyExit(() => this.#stop());
  #unsent: Pending[] = [];
  #window = WINDOW.least;
  #checkedAt = -Infinity;
  #everServed = false;
  #reported = false;
  #stopped = false;
  #failure: SteerbeamError | undefined;
  readonly #loop: Promise<void>;

  private constructor(
    private readonly connection: Connection,
    private readonly loaded: Fingerprint,
    private readonly shared: Omit<Task, "row">,
  ) {
    this.#queue = new Queue(queueNameOf(loaded), {
      connection: connection.redis,
      prefix: PREFIX,
      defaultJobOptions: { removeOnComplete: KEPT, removeOnFail: KEPT },
      // Nothing reads them, and each holds a copy of a result.
      streams: { events: { maxLen: 10 } },
    });
    // `Connection` reports a lost connection, and a failed command rejects its own promise.
    this.#queue.on("error", () => {});
    this.#loop = this.#run().catch((error) => {
      this.#failure = error instanceof SteerbeamError ? error : connection.error(error, "Check its log.");
      for (const { reject } of this.#pending.values()) reject(this.#failure);
    });
  }

  static async open(url: string, flags: GenerationFlags, seed: number): Promise<Submitter> {
    checkOptions({ ...decodingOf(flags), ...controlsOf(flags), structure: undefined });
    const loaded = await loadedFingerprint(flags);
    return new Submitter(await Connection.open(url), loaded, { flags: taskFlagsOf(flags), seed });
  }

  ahead(): number {
    return this.#window;
  }

  generate({ row, number }: Input): Promise<GenerateResult> {
    const task = { ...this.shared, row };
    // Adding a job twice does nothing. The task holds the run's seed, so a resumed run finds its own jobs again.
    const json = JSON.stringify(task);
    const id = `row-${number ?? 1}-${createHash("sha256").update(json).digest("hex").slice(0, 32)}`;
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const pending = { id, task, size: json.length, resolve, reject };
      this.#pending.set(id, pending);
      this.#unsent.push(pending);
      this.#events.emit("wake");
    });
  }

  async dispose(): Promise<void> {
    this.#unregister();
    await Promise.race([this.#stop().catch(() => {}), sleep(2000, undefined, { ref: false })]);
    this.connection.redis.disconnect();
  }

  /** Removes the rows that nobody will read. Those that a worker holds stay until they expire. */
  async #stop(): Promise<void> {
    this.#stopped = true;
    this.#events.emit("wake");
    await this.#loop;
    await Promise.all([...this.#pending.keys()].map((id) => this.#queue.remove(id)));
  }

  async #run(): Promise<void> {
    let [width, pause] = [1, POLL_MS.least];
    while (!this.#stopped) {
      if (this.#pending.size === 0) {
        await once(this.#events, "wake");
        continue;
      }
      if (performance.now() - this.#checkedAt > CHECK_WORKERS_MS) await this.#checkWorkers();
      const oldest = await this.#send(width);
      const finished = await this.#collect(oldest);
      // Asking for more than were ready last time would mostly fetch unfinished jobs.
      width = Math.min(finished === oldest.length ? 2 * width : Math.max(finished, 1), CHUNK.jobs);
      if (finished === oldest.length) continue;
      pause = finished > 0 ? POLL_MS.least : Math.min(1.5 * pause, POLL_MS.most);
      await sleep(pause);
    }
  }

  /** Submits what is new, and gives the `count` oldest rows. */
  async #send(count: number): Promise<Pending[]> {
    while (this.#unsent.length > 0 && !this.#stopped) {
      const chunk = this.#unsent.splice(0, firstChunk(this.#unsent, CHUNK.jobs).length);
      await this.#queue.addBulk(chunk.map(({ id, task }) => ({ name: "row", data: task, opts: { jobId: id } })));
    }
    return firstChunk(this.#pending.values(), count);
  }

  async #collect(rows: readonly Pending[]): Promise<number> {
    const jobs = await Promise.all(rows.map(({ id }) => this.#queue.getJob(id)));
    const finished = rows.filter((_, index) => jobs[index]?.finishedOn);
    for (const [index, job] of jobs.entries()) if (job?.finishedOn) this.#settle(rows[index]!, job);
    // Redis has lost some of its data.
    if (jobs.includes(undefined)) this.#unsent = [...this.#pending.values()];
    await Promise.all(finished.map(({ id }) => this.#queue.remove(id)));
    return finished.length;
  }

  #settle({ id, resolve, reject }: Pending, { returnvalue: reply, failedReason }: Job<Task, Reply>): void {
    this.#pending.delete(id);
    if (!reply) reject(new SteerbeamError("WORKER_FAILED", `The workers gave up on this row: ${failedReason}.`));
    else if ("error" in reply) reject(new SteerbeamError(reply.error.code, reply.error.message));
    else resolve(reply.result);
  }

  /** Sizes the window to the workers, and says so if there are none. */
  async #checkWorkers(): Promise<void> {
    const workers = await readHeartbeats(this.connection.redis);
    this.#checkedAt = performance.now();
    const gaps = workers.map(({ loaded }) => differences(this.loaded, loaded));
    const capacity = workers.reduce((sum, { batch }, index) => sum + (gaps[index]!.length === 0 ? batch : 0), 0);
    this.#window = Math.min(Math.max(WINDOW.batches * capacity, WINDOW.least), WINDOW.most);
    if (capacity > 0) {
      [this.#everServed, this.#reported] = [true, false];
      return;
    }
    const [nearest] = gaps.sort((a, b) => a.length - b.length);
    const problem = `No worker at ${this.connection.name} serves this run`;
    const others = nearest ? `: the nearest differs in ${listed(nearest)}` : "";
    if (nearest && !this.#everServed && this.#checkedAt - this.#started > MISMATCH_MS) {
      const advice = "Start steerbeam worker with the same model, precision and files as here.";
      throw new SteerbeamError("QUEUE_NOT_SERVED", `${problem}${others}. ${advice}`);
    }
    if (!this.#reported) inform(`${problem} yet${others}. Waiting for steerbeam worker.`);
    this.#reported = true;
  }
}

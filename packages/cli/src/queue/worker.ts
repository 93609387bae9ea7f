// `steerbeam worker`: serves one model to a queue until it is told to stop.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { SteerbeamError } from "@steerbeam/metrics";
import { Worker } from "bullmq";
import { EXIT, exitEarly } from "../exit.js";
import { loadedFingerprint } from "../generate/fingerprint.js";
import { checkFlags, type GenerationFlags } from "../generate/flags.js";
import { counted, inform, report } from "../messages.js";
import { Connection } from "./connection.js";
import { HEARTBEAT_TTL_MS, PREFIX, queueNameOf, removeHeartbeat, sendHeartbeat } from "./protocol.js";
import { RowRunner } from "./row-runner.js";

const DEFAULT_BATCH = 32;

const SETTINGS = {
  /** A dead worker's rows are back in the queue after about this long. */
  lockDuration: 10_000,
  stalledInterval: 2000,
  /** A stall is counted against every row of a batch, so this is only a last resort. `RowRunner` finds the culprit. */
  maxStalledCount: 100,
  runRetryDelay: 1000,
};

/** Resolves at the first signal to stop. A second one ends the process at once. */
async function stopSignal(): Promise<void> {
  const heard = new AbortController();
  await Promise.race(["SIGINT", "SIGTERM"].map((name) => once(process, name, { signal: heard.signal })));
  heard.abort();
}

/** The model's process ends with this one. */
function giveUp(error: unknown): Promise<void> {
  report("error", error instanceof SteerbeamError ? error.message : String(error));
  return exitEarly(EXIT.failed);
}

/** Reports each kind of Redis error once. `Connection` reports a lost connection. */
function errorReporter(connection: Connection): (error: unknown) => void {
  const reported = new Set<string>();
  return (error) => {
    const { message } = connection.error(error, "Trying again.");
    const kind = message.replace(/row-[\w-]+/g, "");
    if (connection.redis.status !== "ready" || /\b(ECONN\w+|EPIPE)\b/.test(kind) || reported.has(kind)) return;
    reported.add(kind);
    report("warning", message);
  };
}

async function takeRows(name: string, batch: number, runner: RowRunner, connection: Connection): Promise<void> {
  const options = { ...SETTINGS, connection: connection.redis, prefix: PREFIX, concurrency: batch };
  const worker = new Worker(name, (job) => runner.run(job), options);
  let rows = 0;
  worker.on("completed", () => rows++).on("error", errorReporter(connection));
  // BullMQ examines the server once. If that fails, it never takes a row.
  const advice = "A queue needs Redis 6.2 or later, and permission to run INFO.";
  worker.waitUntilReady().catch((cause) => worker.closing ?? giveUp(connection.error(cause, advice)));
  await stopSignal();
  inform("Finishing the rows under way. A second signal leaves them to other workers.");
  // Without Redis, results cannot be saved.
  if (connection.redis.status !== "ready") return exitEarly(EXIT.done);
  await worker.close();
  inform(`Stopped after ${counted(rows, "row")}.`);
}

export async function serve(url: string, flags: GenerationFlags): Promise<void> {
  checkFlags({ ...flags, input: "-" });
  const loaded = await loadedFingerprint(flags);
  const connection = await Connection.open(url);
  const { redis } = connection;
  const batch = flags.batch ?? DEFAULT_BATCH;
  const id = randomUUID();
  // Sent while the model loads too, so that a run knows that it is coming.
  const beat = () => redis.status === "ready" && sendHeartbeat(redis, id, { loaded, batch }).catch(() => {});
  const timer = setInterval(beat, HEARTBEAT_TTL_MS / 4);
  const runner = new RowRunner(flags, loaded, giveUp);
  try {
    await Promise.all([beat(), runner.ready]);
    const taking = takeRows(queueNameOf(loaded), batch, runner, connection);
    inform(`Serving ${flags.model} from ${connection.name}.`);
    await taking;
  } finally {
    clearInterval(timer);
    runner.stop();
    if (redis.status === "ready") await removeHeartbeat(redis, id).catch(() => {});
    redis.disconnect();
  }
}

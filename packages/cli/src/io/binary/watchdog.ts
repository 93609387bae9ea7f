// Bounds the work of a library on a file that may be damaged or a bomb. For a child process only: it kills the process.
import { once } from "node:events";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { SteerbeamError } from "@steerbeam/metrics";

const MB = 2 ** 20;
/** What data may unpack to: this many bytes, or this many times its stored size if that is more. */
const UNPACKED = { bytes: 64 * MB, ratio: 100 };
const POLL_MS = 10;

/** Processor time, unlike the clock, does not run while the machine is busy with something else. */
function usage() {
  const { user, system } = process.cpuUsage();
  return { seconds: (user + system) / 1e6, bytes: process.memoryUsage.rss() };
}

let watchdog: Promise<Worker> | undefined;

/** Runs `work` within the time and memory that data of `size` bytes can need. A thread watches, since it may never yield. */
export async function withinLimits<T>(size: number, work: () => Promise<T> | T): Promise<T> {
  if (!watchdog) {
    const started = new Worker(new URL(import.meta.url));
    watchdog = once(started, "message").then(() => started);
  }
  const thread = await watchdog;
  const { seconds, bytes } = usage();
  thread.postMessage({ seconds: seconds + 0.75 + size / (2 * MB), bytes: bytes + 256 * MB + 8 * size });
  try {
    return await work();
  } finally {
    thread.postMessage(undefined);
  }
}

/** Checks the sizes that a file declares, before anything is unpacked. */
export function checkUnpackedSize(what: string, unpacked: number, stored: number): void {
  if (unpacked <= Math.max(UNPACKED.bytes, UNPACKED.ratio * stored)) return;
  const sizes = `${Math.ceil(unpacked / MB)} MB from ${Math.ceil(stored / 1024)} kB`;
  const limit = `the limit of ${UNPACKED.bytes / MB} MB, or ${UNPACKED.ratio} times the stored size`;
  const message = `${what} would unpack to ${sizes}, which is over ${limit}. If it is sound, save it as CSV or JSON Lines.`;
  throw new SteerbeamError("INPUT_TOO_LARGE", message);
}

if (!isMainThread) {
  let timer: NodeJS.Timeout | undefined;
  parentPort!.on("message", (most?: ReturnType<typeof usage>) => {
    clearInterval(timer);
    if (!most) return;
    timer = setInterval(() => {
      const { seconds, bytes } = usage();
      if (seconds > most.seconds || bytes > most.bytes) process.kill(process.pid, "SIGKILL");
    }, POLL_MS);
  });
  parentPort!.postMessage("ready");
}

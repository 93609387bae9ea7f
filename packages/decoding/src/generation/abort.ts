import { setMaxListeners } from "node:events";

/**
 * Runs `work` under a signal that follows all the given ones, and rejects as soon as one fires, without waiting for the
 * work to notice. Unlike `AbortSignal.any`, it leaves nothing behind on a signal that outlives many calls.
 */
export async function abortable<T>(
  signals: readonly (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const given = signals.filter((signal) => signal !== undefined);
  for (const signal of given) signal.throwIfAborted();
  const controller = new AbortController();
  const follow = (event: Event) => controller.abort((event.target as AbortSignal).reason);
  for (const signal of given) {
    // One signal may rightly serve any number of calls at once.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", follow);
  }
  try {
    return await new Promise<T>((resolve, reject) => {
      controller.signal.onabort = () => reject(controller.signal.reason);
      work(controller.signal).then(resolve, reject);
    });
  } finally {
    for (const signal of given) signal.removeEventListener("abort", follow);
  }
}

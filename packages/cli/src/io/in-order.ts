import { once } from "node:events";
import { PassThrough } from "node:stream";

/**
 * Maps a stream with several items under way, and gives the results in order. `ahead` says how many may be unread, and
 * may change. A result never waits for a later item to arrive, and a failure comes after all that is before it.
 */
export async function* mapInOrder<T, R>(
  items: Iterable<T> | AsyncIterable<T>,
  map: (item: T) => Promise<R>,
  ahead: () => number,
): AsyncGenerator<R> {
  const results = new PassThrough({ objectMode: true });
  let unread = 0;
  const add = (result: Promise<R>) => results.write(Promise.allSettled([result]));
  const feed = async () => {
    for await (const item of items) {
      if (results.destroyed) return;
      add(map(item));
      for (unread++; unread >= ahead(); ) await once(results, "room");
    }
  };
  feed()
    .catch((error) => add(Promise.reject(error)))
    .finally(() => results.end());
  for await (const [result] of results as AsyncIterable<[PromiseSettledResult<R>]>) {
    if (result.status === "rejected") throw result.reason;
    yield result.value;
    unread--;
    results.emit("room");
  }
}

/** Wakes the one task that waits for it. */
export class Bell {
  ring = () => {};

  next(): Promise<void> {
    return new Promise((resolve) => {
      this.ring = resolve;
    });
  }
}

/**
 * Maps a stream with several items under way, and gives the results in order. `ahead` says how many may be unread, and
 * may change. A result never waits for a later item to arrive, and a failure comes after all that is before it.
 */
export async function* mapInOrder<T, R>(
  items: Iterable<T> | AsyncIterable<T>,
  map: (item: T, index: number) => Promise<R>,
  ahead: () => number,
): AsyncGenerator<R> {
  const results = new Map<number, Promise<R>>();
  let added = 0;
  let ended = false;
  const news = new Bell();
  const room = new Bell();
  const add = (result: Promise<R>) => {
    // A failure is met in its turn.
    result.catch(() => {});
    results.set(added++, result);
    news.ring();
  };
  const feed = async () => {
    for await (const item of items) {
      if (ended) return;
      add(map(item, added));
      while (!ended && results.size >= ahead()) await room.next();
    }
  };
  feed()
    .catch((error) => add(Promise.reject(error)))
    .finally(() => {
      ended = true;
      news.ring();
    });
  try {
    for (let index = 0; ; index++) {
      while (!ended && index === added) await news.next();
      if (index === added) return;
      yield await results.get(index)!;
      results.delete(index);
      room.ring();
    }
  } finally {
    ended = true;
    room.ring();
  }
}

// Splits a stream of items into batches, measures them in parallel, and delivers their statistics in order.
import { availableParallelism } from "node:os";
import { SteerbeamError } from "@steerbeam/core-native";
import { invalidItem } from "./item.js";
import type { Scorer } from "./scorer.js";

export type Items<Input> = Iterable<Input> | AsyncIterable<Input>;

/** The fixed cost of an item, in characters. */
const ITEM_OVERHEAD = 16;

/** How many batches may finish ahead of a slow one. */
const MAX_WAITING = 8;

export function checkIterable(items: unknown): void {
  if (typeof items !== "object" || items === null || !(Symbol.iterator in items || Symbol.asyncIterator in items)) {
    throw invalidItem("items", "a list, or another iterable, of items", items);
  }
}

/** Calls `scorer.check`, and adds the item's index to any error. */
export function checkAt<Input>(scorer: Scorer<Input, unknown>, item: Input, index: number): number {
  try {
    return scorer.check(item);
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    throw new SteerbeamError(error.code, `Item ${index}: ${error.message}`);
  }
}

/** Checks items and adds up their sizes, to find where each batch ends. */
class BatchSizer<Input> {
  readonly #scorer: Scorer<Input, unknown>;
  readonly #limit: number;
  #index: number;
  #size = 0;

  constructor(scorer: Scorer<Input, unknown>, limit: number, firstIndex: number) {
    this.#scorer = scorer;
    this.#limit = limit;
    this.#index = firstIndex;
  }

  endsBatch(item: Input): boolean {
    this.#size += checkAt(this.#scorer, item, this.#index++) + ITEM_OVERHEAD;
    if (this.#size < this.#limit) return false;
    this.#size = 0;
    return true;
  }

  /** Where the batch that starts at `start` ends. An iterator would cost more than a short pair's edit distance. */
  endOfBatch(items: readonly Input[], start: number): number {
    let end = start;
    while (end < items.length && !this.endsBatch(items[end++]!));
    return end;
  }
}

async function* batchesOf<Input>(items: Items<Input>, sizer: BatchSizer<Input>): AsyncGenerator<Input[]> {
  const batch: Input[] = [];
  if (Array.isArray(items)) {
    for (let start = 0, end = 0; start < items.length; start = end) {
      end = sizer.endOfBatch(items, start);
      yield items.slice(start, end);
    }
  } else if (Symbol.asyncIterator in items) {
    for await (const item of items) {
      batch.push(item);
      if (sizer.endsBatch(item)) yield batch.splice(0);
    }
  } else {
    for (const item of items) {
      batch.push(item);
      if (sizer.endsBatch(item)) yield batch.splice(0);
    }
  }
  if (batch.length > 0) yield batch;
}

interface Run<Input> {
  readonly threads: number;
  readonly signal: AbortSignal | undefined;
  readonly firstIndex: number;
  onBatch(items: readonly Input[], rows: Float64Array): void;
}

/**
 * Shares the threads among workers. Each worker has one batch in flight, so one can measure while another reads.
 * There are at most three workers, which leaves a thread of libuv's pool for file reads.
 */
function workerThreads(threads: number): number[] {
  if (threads === 1) return [1];
  const workers = [Math.ceil(threads / 2), Math.floor(threads / 2)];
  // A core that falls idle between batches is slow to wake. If we use every core, a spare worker keeps them busy.
  return threads >= availableParallelism() ? [...workers, workers[1]!] : workers;
}

export async function measureInOrder<Input>(
  scorer: Scorer<Input, unknown>,
  items: Items<Input>,
  { threads, signal, firstIndex, onBatch }: Run<Input>,
): Promise<void> {
  const batches = batchesOf(items, new BatchSizer(scorer, scorer.batchSize * Math.min(threads, 16), firstIndex));
  const deliveries: Promise<void>[] = [];
  const runWorker = async (share: number) => {
    for await (const batch of batches) {
      signal?.throwIfAborted();
      const measured = scorer.measure(batch, share);
      const delivery = Promise.all([measured, deliveries.at(-1)]).then(([rows]) => onBatch(batch, rows));
      // A failure passes down the chain to the last delivery, which is awaited below.
      delivery.catch(() => {});
      deliveries.push(delivery);
      await measured;
      if (deliveries.length > MAX_WAITING) await deliveries.shift();
    }
  };
  const outcomes = await Promise.allSettled(workerThreads(threads).map(runWorker));
  await deliveries.at(-1);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  signal?.throwIfAborted();
}

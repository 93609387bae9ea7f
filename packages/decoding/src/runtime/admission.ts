import { setMaxListeners } from "node:events";

/** A `call` has someone waiting for it alone. A `row` is one of a stream, in which throughput is what counts. */
export type Lane = "call" | "row";

/** What inputs take up. */
export interface Load {
  readonly inputs: number;
  /** Of their sources or prompts. */
  readonly tokens: number;
  /** Of their searches. */
  readonly bytes: number;
}

export interface Ticket extends Omit<Load, "inputs"> {
  readonly lane: Lane;
}

/**
 * Bounds the inputs in flight, and so their memory. Others wait their turn, in order within their lane. Calls have
 * places of their own, and rows give way to them but always keep one. The budget of bytes is shared by all.
 */
export class Admission {
  readonly #running = new Set<Ticket>();
  readonly #waiting: Record<Lane, { readonly ticket: Ticket; readonly admit: () => void }[]> = { call: [], row: [] };
  /** Below `most.inputs` once memory has run short. The lanes then share it. */
  #limit: number;

  /** One input is always let in, however large it is. */
  constructor(private readonly most: Load) {
    this.#limit = most.inputs;
  }

  /** Whether inputs now run one at a time. */
  get single(): boolean {
    return this.#limit < 2 && this.#running.size < 2;
  }

  /** Resolves when there is room. An input that is aborted gives up its place in the line. */
  enter(ticket: Ticket, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const waiting = this.#waiting[ticket.lane];
    return new Promise((resolve, reject) => {
      const leave = () => {
        waiting.splice(waiting.indexOf(place), 1);
        reject(signal!.reason);
        this.#admit();
      };
      const admit = () => {
        signal?.removeEventListener("abort", leave);
        resolve();
      };
      const place = { ticket, admit };
      // The pieces of one text share a signal.
      if (signal) setMaxListeners(0, signal);
      signal?.addEventListener("abort", leave);
      waiting.push(place);
      this.#admit();
    });
  }

  /** For an input that has finished. A lowered limit gains a place each time that as many inputs as it allows have. */
  leave(ticket: Ticket): void {
    this.#limit = Math.min(this.most.inputs, this.#limit + 1 / this.#limit);
    this.#running.delete(ticket);
    this.#admit();
  }

  /** For an input that ran out of memory. It waits at the head of its lane until one of those that fit has left. */
  yield(ticket: Ticket): Promise<void> {
    this.#running.delete(ticket);
    this.#limit = Math.min(this.most.inputs - 0.5, Math.max(1, this.#running.size));
    return new Promise((admit) => {
      this.#waiting[ticket.lane].unshift({ ticket, admit });
      this.#admit();
    });
  }

  #hasMemory({ bytes }: Ticket): boolean {
    return (
      this.#running.size === 0 || [...this.#running].reduce((sum, other) => sum + other.bytes, bytes) <= this.most.bytes
    );
  }

  #hasPlace({ lane, tokens }: Ticket): boolean {
    const all = [...this.#running];
    const own = this.#limit < this.most.inputs ? all : all.filter((other) => other.lane === lane);
    const beside = lane === "call" ? own : all;
    return (
      own.length === 0 ||
      (beside.length + 1 <= this.#limit &&
        beside.reduce((sum, other) => sum + other.tokens, tokens) <= this.most.tokens)
    );
  }

  #admit(): void {
    for (const waiting of [this.#waiting.call, this.#waiting.row]) {
      while (waiting[0] && this.#hasPlace(waiting[0].ticket)) {
        // No row may take the memory that a call is waiting for.
        if (!this.#hasMemory(waiting[0].ticket)) return;
        const { ticket, admit } = waiting.shift()!;
        this.#running.add(ticket);
        admit();
      }
    }
  }
}

/**
 * Sequences share a pass over the weights up to this many tokens. Well before it, arithmetic and not memory sets the
 * pace, so a larger pass would only take more room.
 */
export const TOKENS_PER_PASS = 512;
/** A GPU needs more to keep it busy. Its attention pads each sequence to the longest, and the padding counts. */
const PADDED_TOKENS_PER_PASS = 4096;

/** Counts the sequences of one pass. */
export class PassRoom {
  #count = 0;
  #tokens = 0;
  #longest = 0;

  constructor(private readonly onDevice: boolean) {}

  /** Whether a sequence fits beside those before it. The first always does. */
  takes(length: number): boolean {
    this.#tokens += length;
    this.#longest = Math.max(this.#longest, length);
    if (++this.#count === 1) return true;
    return this.onDevice ? this.#count * this.#longest <= PADDED_TOKENS_PER_PASS : this.#tokens <= TOKENS_PER_PASS;
  }
}

export function concatenate(parts: readonly Int32Array[]): Int32Array {
  const whole = new Int32Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** Cuts a list into passes, in order. A long sequence has a pass to itself. */
export function inPasses<Item extends { readonly tokens: Int32Array }>(
  items: readonly Item[],
  onDevice: boolean,
): Item[][] {
  const passes: Item[][] = [];
  let room: PassRoom | undefined;
  for (const item of items) {
    while (!room?.takes(item.tokens.length)) {
      room = new PassRoom(onDevice);
      passes.push([]);
    }
    passes.at(-1)!.push(item);
  }
  return passes;
}

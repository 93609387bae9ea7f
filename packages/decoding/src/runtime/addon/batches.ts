/**
 * Sequences share a pass over the weights up to this many tokens. Well before it, arithmetic and not memory sets the
 * pace, so a larger pass would only take more room.
 */
export const TOKENS_PER_PASS = 512;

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
export function inPasses<Item extends { readonly tokens: Int32Array }>(items: readonly Item[]): Item[][] {
  const passes: Item[][] = [];
  let tokens = Number.POSITIVE_INFINITY;
  for (const item of items) {
    tokens += item.tokens.length;
    if (tokens > TOKENS_PER_PASS) {
      passes.push([]);
      tokens = item.tokens.length;
    }
    passes.at(-1)!.push(item);
  }
  return passes;
}

// Orders and splits of training data that a seed decides.

/** Numbers in [0, 1): a Weyl sequence through MurmurHash3's finaliser. */
export function seededRandom(seed: number): () => number {
  let state = seed | 0;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function shuffled<T>(items: readonly T[], seed: number): T[] {
  const random = seededRandom(seed);
  const result = [...items];
  for (let last = result.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [result[last], result[other]] = [result[other]!, result[last]!];
  }
  return result;
}

/** What is held out where the user gives no validation set. */
export const VALIDATION_SHARE = 0.1;

/** Holds out about `share` of the items. Of two items or more, each side gets at least one. */
export function split<T>(items: readonly T[], share: number, seed: number): { training: T[]; heldOut: T[] } {
  const order = shuffled(items, seed);
  const count = Math.min(Math.max(Math.round(share * items.length), 1), items.length - 1);
  return { training: order.slice(count), heldOut: order.slice(0, count) };
}

/** MurmurHash3's finaliser: each bit of the input changes half of the output's. */
function scramble(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/**
 * The seed of one place under another seed, as a whole number below 2^53. Randomness follows from where a draw is in
 * the search, never from the order in which draws are made, so a batch cannot change it.
 */
export function deriveSeed(seed: number, place: Iterable<number>): number {
  let low = scramble(seed ^ 0x9e3779b9);
  let high = scramble(Math.floor(seed / 2 ** 32) + low);
  for (const part of place) {
    low = scramble(low + scramble(part + 0x7f4a7c15) + Math.imul(high, 0x27d4eb2f));
    high = scramble(high + low + 1);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

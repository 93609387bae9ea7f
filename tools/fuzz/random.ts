// The random choices of one case, and the edge cases among which it chooses.
import { seededRandom } from "@steerbeam/decoding/internal";
import fc from "fast-check";

export const EDGE_NUMBERS = [0, -1, 1, 2, 0.5, -0.5, 255, 1e-30, 1e30, 1e9, 2 ** 31 - 1, -(2 ** 31), 2 ** 32, 2 ** 53];
const WORDS = "The ferry Dr. U.S. e.g. left running happily Zoë ZOË İß 東京 1,200.50 don't a".split(" ");
const SYMBOLS = [
  ..."\"'\\,;|{}[]()<>:=-.!?。 \t\r\n\0\x01\u200b\u00a0\ufb01\ufdfa\uff21\u0301\u2028\ufeff\ufffd▁😀",
  "\ud800",
  "&amp;",
  "\r\n",
  "</s>",
];
const EDGE_STRINGS = ["", " ", "__proto__", "constructor", "toString", "length", "0", "-1", "NaN", "x".repeat(300)];

export class Random {
  /** In [0, 1). */
  readonly fraction: () => number;

  constructor(seed: number) {
    this.fraction = seededRandom(seed);
  }

  below(count: number): number {
    return Math.floor(this.fraction() * count);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<Item>(list: readonly Item[]): Item {
    return list[this.below(list.length)]!;
  }

  shuffled<Item>(list: readonly Item[]): Item[] {
    const keyed = list.map((item) => ({ item, key: this.fraction() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }

  /** From `least` to `most` items, with short lists the likeliest. */
  some<Item>(least: number, most: number, make: (index: number) => Item): Item[] {
    return Array.from({ length: least + this.below(1 + this.below(most - least + 1)) }, (_, index) => make(index));
  }

  text(most = 12): string {
    return this.some(0, most, () => (this.oneIn(3) ? this.pick(SYMBOLS) : `${this.pick(WORDS)} `)).join("");
  }

  /** Anything that JSON can hold. */
  json(): unknown {
    if (this.oneIn(8)) return fc.sample(fc.jsonValue({ maxDepth: 2 }), { seed: this.below(2 ** 31), numRuns: 1 })[0];
    return this.pick(
      this.pick<unknown[]>([EDGE_NUMBERS, [...EDGE_STRINGS, this.text(3)], [null, true, false, [], {}, [[]], [null]]]),
    );
  }
}

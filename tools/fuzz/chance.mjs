// The random choices of one case, and values that are apt to break things.
import fc from "fast-check";
import { seededRandom } from "../../packages/decoding/dist/heads/split.js";

export const ODD_NUMBERS = [0, -1, 1, 2, 0.5, -0.5, 255, 1e-30, 1e30, 1e9, 2 ** 31 - 1, -(2 ** 31), 2 ** 32, 2 ** 53];
const WORDS = "The ferry Dr. U.S. e.g. left running happily Zoë ZOË İß 東京 1,200.50 don't a".split(" ");
const SIGNS = [
  ..."\"'\\,;|{}[]()<>:=-.!?。 \t\r\n\0\x01\u200b\u00a0\ufb01\ufdfa\uff21\u0301\u2028\ufeff\ufffd▁😀",
  "\ud800",
  "&amp;",
  "\r\n",
  "</s>",
];
const ODD_STRINGS = ["", " ", "__proto__", "constructor", "toString", "length", "0", "-1", "NaN", "x".repeat(300)];

export class Chance {
  constructor(seed) {
    this.fraction = seededRandom(seed);
  }

  below(count) {
    return Math.floor(this.fraction() * count);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  /** From `least` to `most` things, and more often few. */
  some(least, most, make) {
    return Array.from({ length: least + this.below(1 + this.below(most - least + 1)) }, (_, index) => make(index));
  }

  text(most = 12) {
    return this.some(0, most, () => (this.oneIn(3) ? this.pick(SIGNS) : `${this.pick(WORDS)} `)).join("");
  }

  /** Anything that JSON can hold. */
  json() {
    if (this.oneIn(8)) return fc.sample(fc.jsonValue({ maxDepth: 2 }), { seed: this.below(2 ** 31), numRuns: 1 })[0];
    return this.pick(
      this.pick([ODD_NUMBERS, [...ODD_STRINGS, this.text(3)], [null, true, false, [], {}, [[]], [null]]]),
    );
  }
}

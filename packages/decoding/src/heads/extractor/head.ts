// The ranking head. An occurrence's hidden layer adds up projections of its first word, its last word and the mean of
// its words, and a vector for each of its features. A phrase's logit is the greatest of its occurrences'.
import { sigmoid, softplus } from "../math.js";
import type { Candidates, Occurrence } from "./candidates.js";
import { FEATURE_VALUES, FEATURES } from "./features.js";

const HIDDEN = 32;
/** A word's projections: as a first word, as a last word, and as any word. */
const PROJECTED = 3 * HIDDEN;
/** Few of a source's runs of words are key phrases. */
const FIRST_BIAS = -4;

/** Views of one flat array, which holds either the parameters or their gradient. */
export class Head {
  /** `[PROJECTED, width]`. */
  readonly projection: Float32Array;
  /** `[FEATURE_VALUES, HIDDEN]`. */
  readonly features: Float32Array;
  /** `[HIDDEN]`, then the bias. */
  readonly output: Float32Array;

  static size(width: number): number {
    return PROJECTED * width + FEATURE_VALUES * HIDDEN + HIDDEN + 1;
  }

  static initial(width: number, random: () => number): Head {
    const head = new Head(width);
    const fill = (values: Float32Array, scale: number) => values.set(values.map(() => scale * (2 * random() - 1)));
    fill(head.projection, 0.2 / Math.sqrt(width));
    fill(head.features, 0.2);
    fill(head.output, 0.2);
    head.output[HIDDEN] = FIRST_BIAS;
    return head;
  }

  constructor(
    /** Of the encoder's states. */
    readonly width: number,
    readonly values: Float32Array = new Float32Array(Head.size(width)),
  ) {
    this.projection = values.subarray(0, PROJECTED * width);
    this.features = values.subarray(PROJECTED * width, -HIDDEN - 1);
    this.output = values.subarray(-HIDDEN - 1);
  }
}

/** The head applied to one source, whose projections serve every context that it comes with. */
export class Pass {
  readonly #hidden = new Float64Array(HIDDEN);
  /** `[words, PROJECTED]`. */
  readonly #projected: Float64Array;
  #projectedGradient: Float64Array | undefined;

  /** `states` is `[words, width]`. */
  constructor(
    private readonly head: Head,
    private readonly candidates: Candidates,
    private readonly states: Float32Array,
  ) {
    const { width, projection } = head;
    this.#projected = new Float64Array(candidates.words.length * PROJECTED);
    // Four independent sums, so that the CPU can overlap their additions.
    for (let at = 0; at < this.#projected.length; at += 4) {
      const [state, row] = [Math.floor(at / PROJECTED) * width, (at % PROJECTED) * width];
      let a = 0;
      let b = 0;
      let c = 0;
      let d = 0;
      for (let i = 0; i < width; i++) {
        const value = states[state + i]!;
        a += value * projection[row + i]!;
        b += value * projection[row + width + i]!;
        c += value * projection[row + 2 * width + i]!;
        d += value * projection[row + 3 * width + i]!;
      }
      this.#projected.set([a, b, c, d], at);
    }
  }

  /** For each phrase, its logit and the occurrence that gave it. */
  score(features: Uint8Array): { logits: Float64Array; best: Int32Array } {
    const { keys, occurrences } = this.candidates;
    const logits = new Float64Array(keys.length).fill(-Infinity);
    const best = new Int32Array(keys.length);
    for (const [index, { phrase }] of occurrences.entries()) {
      const logit = this.#forward(index, features);
      if (logit <= logits[phrase]!) continue;
      logits[phrase] = logit;
      best[phrase] = index;
    }
    return { logits, best };
  }

  /** Gives the logistic loss over all the phrases, of which `gold` are positive. Call `finish` after the last. */
  learn(features: Uint8Array, gold: ReadonlySet<string>, gradient?: Head): number {
    const { logits, best } = this.score(features);
    let loss = 0;
    for (const [phrase, key] of this.candidates.keys.entries()) {
      const sign = gold.has(key) ? 1 : -1;
      const error = -sign * logits[phrase]!;
      loss += softplus(error);
      if (gradient) this.#backward(best[phrase]!, features, -sign * sigmoid(error), gradient);
    }
    return loss;
  }

  /** Adds the projection's part of the gradient. */
  finish({ projection, width }: Head): void {
    const { states } = this;
    const slopes = this.#projectedGradient ?? [];
    for (let at = 0; at < slopes.length; at++) {
      const slope = slopes[at]!;
      if (slope === 0) continue;
      const [state, row] = [Math.floor(at / PROJECTED) * width, (at % PROJECTED) * width];
      for (let i = 0; i < width; i++) projection[row + i]! += slope * states[state + i]!;
    }
  }

  /** Leaves the hidden layer, before its ReLU, in `#hidden`. */
  #forward(index: number, features: Uint8Array): number {
    const [hidden, projected, { features: vectors, output }] = [this.#hidden, this.#projected, this.head];
    const { first, last }: Occurrence = this.candidates.occurrences[index]!;
    let logit = output[HIDDEN]!;
    for (let unit = 0; unit < HIDDEN; unit++) {
      let sum = 0;
      for (let word = first; word <= last; word++) sum += projected[word * PROJECTED + 2 * HIDDEN + unit]!;
      sum /= last - first + 1;
      sum += projected[first * PROJECTED + unit]! + projected[last * PROJECTED + HIDDEN + unit]!;
      for (let at = index * FEATURES; at < (index + 1) * FEATURES; at++) sum += vectors[features[at]! * HIDDEN + unit]!;
      hidden[unit] = sum;
      logit += Math.max(sum, 0) * output[unit]!;
    }
    return logit;
  }

  #backward(index: number, features: Uint8Array, slope: number, gradient: Head): void {
    this.#forward(index, features);
    this.#projectedGradient ??= new Float64Array(this.#projected.length);
    const [hidden, projected] = [this.#hidden, this.#projectedGradient];
    const { first, last }: Occurrence = this.candidates.occurrences[index]!;
    gradient.output[HIDDEN]! += slope;
    for (let unit = 0; unit < HIDDEN; unit++) {
      if (hidden[unit]! <= 0) continue;
      gradient.output[unit]! += slope * hidden[unit]!;
      const share = slope * this.head.output[unit]!;
      projected[first * PROJECTED + unit]! += share;
      projected[last * PROJECTED + HIDDEN + unit]! += share;
      for (let word = first; word <= last; word++) {
        projected[word * PROJECTED + 2 * HIDDEN + unit]! += share / (last - first + 1);
      }
      for (let at = index * FEATURES; at < (index + 1) * FEATURES; at++) {
        gradient.features[features[at]! * HIDDEN + unit]! += share;
      }
    }
  }
}

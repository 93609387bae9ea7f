import { SteerbeamError } from "@steerbeam/core-native";
import type { Heads } from "../../models/operations.js";
import { KEY_POSITIONS, MASK, pastKeys, pastValues } from "../graphs/names.js";
import { type Feeds, floats, integers } from "./session.js";

const NONE = -1;
const FIRST_CAPACITY = 64;

/** Rows of one tree. A parent is a slot, or -1. */
export interface Rows {
  readonly tokens: Int32Array;
  readonly slots: Int32Array;
  readonly parents: Int32Array;
}

/** The keys and values of one tree's nodes, and the links between them from which masks are made. */
export class Pool {
  readonly #layers: readonly Heads[];
  /** Each layer's keys and then its values, `[capacity, key width]`: the slots in use are a view, not a copy. */
  #buffers: Float32Array[] = [];
  #capacity = 0;
  /** At least 1, so that no tensor is empty. The mask hides a slot that was never written. */
  #used = 1;
  readonly #parents: number[] = [];
  readonly #positions: number[] = [];

  constructor(layers: readonly Heads[], reserved: number) {
    this.#layers = layers;
    this.#grow(reserved + FIRST_CAPACITY);
  }

  /** Links `rows` into the tree, and gives the step's inputs for them. `store` must follow. */
  link({ tokens, slots, parents }: Rows): Feeds {
    const used = this.#used;
    const columns = used + slots.length;
    const mask = new Float32Array(slots.length * columns).fill(-Infinity);
    const keyPositions = new Int32Array(columns);
    /** A slot that this step writes is read from its row, since the pool still has what was there before. */
    const rowOf = new Map<number, number>();
    slots.forEach((slot, row) => {
      const parent = parents[row]!;
      const position = parent === NONE ? 0 : this.#positionOf(parent) + 1;
      this.#parents[slot] = parent;
      this.#positions[slot] = position;
      rowOf.set(slot, row);
      for (let node = slot, depth = position; depth >= 0; node = this.#parents[node]!, depth--) {
        const column = rowOf.has(node) ? used + rowOf.get(node)! : node;
        mask[row * columns + column] = 0;
        keyPositions[column] = depth;
      }
    });
    const feeds: Feeds = { [MASK]: floats(mask, [slots.length, columns]), [KEY_POSITIONS]: integers(keyPositions) };
    this.#layers.forEach(({ keyCount, size }, layer) => {
      const view = (buffer: Float32Array) => floats(buffer.subarray(0, used * keyCount * size), [used, keyCount, size]);
      feeds[pastKeys(layer)] = view(this.#buffers[2 * layer]!);
      feeds[pastValues(layer)] = view(this.#buffers[2 * layer + 1]!);
    });
    return { ...feeds, tokens: integers(tokens), positions: integers(keyPositions.subarray(used)) };
  }

  /** Takes the step's new keys and values. */
  store(slots: Int32Array, keyValues: Float32Array): void {
    this.#used = slots.reduce((used, slot) => Math.max(used, slot + 1), this.#used);
    if (this.#used > this.#capacity) this.#grow(Math.ceil(this.#used * 1.5));
    let at = 0;
    for (const slot of slots) {
      for (const buffer of this.#buffers) {
        const width = buffer.length / this.#capacity;
        buffer.set(keyValues.subarray(at, at + width), slot * width);
        at += width;
      }
    }
  }

  #positionOf(slot: number): number {
    const position = this.#positions[slot];
    if (position === undefined) throw new SteerbeamError("INVALID_STEP", "A row's parent is a slot that no row wrote.");
    return position;
  }

  #grow(capacity: number): void {
    this.#buffers = Array.from({ length: 2 * this.#layers.length }, (_, index) => {
      const { keyCount, size } = this.#layers[index >> 1]!;
      const buffer = new Float32Array(capacity * keyCount * size);
      buffer.set(this.#buffers[index] ?? []);
      return buffer;
    });
    this.#capacity = capacity;
  }
}

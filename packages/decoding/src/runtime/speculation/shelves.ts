import { SHELVES } from "@steerbeam/core-native";

/** Which of an engine's shelves hold no logits that are still wanted. */
export class Shelves {
  readonly #free = Array.from({ length: SHELVES }, (_, at) => SHELVES - 1 - at);
  readonly #leaving: number[] = [];

  get free(): number {
    return this.#free.length;
  }

  take(): number {
    return this.#free.pop()!;
  }

  /** The step that is being built may still read it, so it is free only for the next. */
  release(shelf: number): void {
    this.#leaving.push(shelf);
  }

  beginStep(): void {
    this.#free.push(...this.#leaving.splice(0));
  }
}

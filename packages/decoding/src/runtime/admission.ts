/** Bounds the inputs in flight, and so the memory of their K/V. Others wait their turn, in order. */
export class Admission {
  #inputs = 0;
  #tokens = 0;
  /** Below `maxInputs` once memory has run short. */
  #limit: number;
  readonly #waiting: { readonly tokens: number; readonly admit: () => void }[] = [];

  /** One input is always let in, however many tokens it has. */
  constructor(
    private readonly maxInputs: number,
    private readonly maxTokens: number,
  ) {
    this.#limit = maxInputs;
  }

  /** Whether inputs now run one at a time. */
  get single(): boolean {
    return this.#limit < 2;
  }

  /** Resolves when there is room. */
  enter(tokens: number): Promise<void> {
    return new Promise((admit) => {
      this.#waiting.push({ tokens, admit });
      this.#admit();
    });
  }

  /** For an input that has finished. A lowered limit gains a place each time that as many inputs as it allows have. */
  leave(tokens: number): void {
    this.#limit = Math.min(this.maxInputs, this.#limit + 1 / this.#limit);
    this.#release(tokens);
  }

  /** For an input that ran out of memory. It waits at the head of the queue until one of those that fit has left. */
  yield(tokens: number): Promise<void> {
    this.#limit = Math.max(1, this.#inputs - 1);
    return new Promise((admit) => {
      this.#waiting.unshift({ tokens, admit });
      this.#release(tokens);
    });
  }

  #release(tokens: number): void {
    this.#inputs--;
    this.#tokens -= tokens;
    this.#admit();
  }

  #admit(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (this.#inputs + 1 > this.#limit || (this.#inputs > 0 && this.#tokens + next.tokens > this.maxTokens)) return;
      this.#waiting.shift();
      this.#inputs++;
      this.#tokens += next.tokens;
      next.admit();
    }
  }
}

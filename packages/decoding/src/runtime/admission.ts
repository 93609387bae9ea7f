/** Bounds the inputs in flight, and so the memory of their K/V. Others wait their turn, in order. */
export class Admission {
  #inputs = 0;
  #tokens = 0;
  readonly #waiting: { readonly tokens: number; readonly admit: () => void }[] = [];

  /** One input is always let in, however many tokens it has. */
  constructor(
    readonly maxInputs: number,
    private readonly maxTokens: number,
  ) {}

  /** Resolves, when there is room, to the function that gives the room back. */
  enter(tokens: number): Promise<() => void> {
    return new Promise((resolve) => {
      const leave = () => {
        this.#inputs--;
        this.#tokens -= tokens;
        this.#admit();
      };
      this.#waiting.push({ tokens, admit: () => resolve(leave) });
      this.#admit();
    });
  }

  #admit(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (this.#inputs >= this.maxInputs || (this.#inputs > 0 && this.#tokens + next.tokens > this.maxTokens)) return;
      this.#waiting.shift();
      this.#inputs++;
      this.#tokens += next.tokens;
      next.admit();
    }
  }
}

// The prompts whose K/V the engine holds: those of the inputs under way, and of some that have finished.

export interface HeldPrompt {
  readonly tree: number;
  readonly tokens: Int32Array;
  /** How many of them have their K/V. */
  read: number;
}

/** With fewer tokens than this, sharing saves next to nothing. */
export const LEAST_SHARED = 16;
/** Each new prompt is compared with all that are kept. */
const MOST_KEPT = 256;

function sharedBy({ tokens, read }: HeldPrompt, prompt: Int32Array): number {
  const most = Math.min(read, prompt.length);
  let count = 0;
  while (count < most && tokens[count] === prompt[count]) count++;
  return count;
}

export class PromptCache {
  readonly #inUse = new Map<number, HeldPrompt>();
  /** Least recently used first. */
  readonly #kept = new Set<HeldPrompt>();

  /** `mostTokens` bounds the finished prompts together. At 0, nothing is shared. `free` closes a tree. */
  constructor(
    private readonly mostTokens: number,
    private readonly free: (tree: number) => void,
  ) {}

  add(prompt: HeldPrompt): void {
    this.#inUse.set(prompt.tree, prompt);
  }

  /** The prompt that begins most like this one. Asking counts as a use of it. */
  bestFor(tokens: Int32Array): { donor: HeldPrompt | undefined; shared: number } {
    let [donor, shared]: [HeldPrompt | undefined, number] = [undefined, 0];
    for (const each of this.mostTokens > 0 ? [...this.#kept, ...this.#inUse.values()] : []) {
      const count = sharedBy(each, tokens);
      if (count >= Math.max(shared, LEAST_SHARED)) [donor, shared] = [each, count];
    }
    if (donor && this.#kept.delete(donor)) this.#kept.add(donor);
    return { donor, shared };
  }

  /** For an input that has finished. Returns whether its prompt is kept. */
  release(tree: number, keep: boolean): boolean {
    const prompt = this.#inUse.get(tree);
    this.#inUse.delete(tree);
    if (!prompt || !keep || prompt.read < LEAST_SHARED || prompt.tokens.length > this.mostTokens) {
      this.free(tree);
      return false;
    }
    let tokens = prompt.tokens.length;
    for (const [place, other] of [...this.#kept].reverse().entries()) {
      const isNeeded = sharedBy(other, prompt.tokens.subarray(0, prompt.read)) < other.read;
      if (isNeeded) tokens += other.tokens.length;
      if (!isNeeded || tokens > this.mostTokens || place + 1 >= MOST_KEPT) this.#drop(other);
    }
    // A copy, since the object in use leads to all that its call holds.
    this.#kept.add({ tree, tokens: prompt.tokens, read: prompt.read });
    return true;
  }

  /** For when memory has run out. */
  clear(): void {
    for (const prompt of this.#kept) this.#drop(prompt);
  }

  #drop(prompt: HeldPrompt): void {
    this.#kept.delete(prompt);
    this.free(prompt.tree);
  }
}

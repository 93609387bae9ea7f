import { hasCode } from "../checkpoint/system.js";
import { TOKENS_PER_PASS } from "./addon/batches.js";
import type { Lane } from "./admission.js";
import type { GeneratorEngine, PromptReader } from "./engine.js";
import type { Opener, Opening } from "./openings.js";
import { type HeldPrompt, LEAST_SHARED, PromptCache } from "./prompt-cache.js";
import type { Recorder } from "./recorder.js";

interface Waiting extends HeldPrompt {
  readonly opening: Opening;
  readonly settle: (outcome: Promise<number>) => void;
  /** When the engine first got it. */
  since?: number;
  /** The tokens that it did not have to read. */
  cached: number;
}

/** A smaller pass would take as long, as reading the weights then sets the pace. */
const FEWEST_TOKENS = 8;

/** Reads prompts in parts, and shares what another prompt has in common with one. */
export class PromptOpener implements Opener {
  readonly #waiting: Record<Lane, Set<Waiting>> = { call: new Set(), row: new Set() };
  readonly #cache: PromptCache;
  #tokensAMillisecond = 0;
  #passes = 0;

  constructor(
    engine: Pick<GeneratorEngine, "close">,
    private readonly reader: PromptReader,
    private readonly recorder: Recorder,
    cacheTokens: number,
  ) {
    this.#cache = new PromptCache(cacheTokens, (tree) => engine.close(tree));
  }

  has(lane: Lane): boolean {
    return this.#waiting[lane].size > 0;
  }

  open(opening: Opening): Promise<number> {
    const { tree, lane, context: tokens } = opening;
    const { shared: cached } = this.#cache.bestFor(tokens);
    return new Promise((settle) => this.#waiting[lane].add({ tree, tokens, read: 0, cached, opening, settle }));
  }

  async pass(lane: Lane, milliseconds: number): Promise<void> {
    const timely = milliseconds === Infinity ? Infinity : Math.floor(milliseconds * this.#tokensAMillisecond);
    const most = Math.max(FEWEST_TOKENS, Math.min(TOKENS_PER_PASS, timely));
    const parts: { tree: number; tokens: Int32Array; prompt: Waiting }[] = [];
    let room = most;
    await this.recorder.encode(async () => {
      for (const prompt of this.#inTurn(lane)) {
        if (room === 0) break;
        if (!(await this.#prepare(prompt))) continue;
        const tokens = prompt.tokens.subarray(prompt.read, prompt.read + room);
        parts.push({ tree: prompt.tree, tokens, prompt });
        room -= tokens.length;
      }
      const started = performance.now();
      await this.reader.read(parts).catch((error: unknown) => {
        for (const { prompt } of parts.splice(0)) this.#fail(prompt, error);
      });
      if (room === 0) this.#tokensAMillisecond = most / (performance.now() - started);
    });
    for (const { prompt, tokens } of parts) {
      prompt.read += tokens.length;
      if (prompt.read < prompt.tokens.length) continue;
      this.#waiting[lane].delete(prompt);
      this.recorder.open(prompt.tree, prompt.read, prompt.since!);
      prompt.settle(Promise.resolve(prompt.cached));
    }
  }

  close(tree: number, keep: boolean): void {
    if (this.#cache.release(tree, keep)) this.reader.keep(tree);
    else if (!keep) this.#cache.clear();
  }

  /** Of calls, the nearest to being read go first, so a short one does not wait for a long one; but not every time. */
  #inTurn(lane: Lane): Waiting[] {
    const left = ({ tokens, read, cached }: Waiting) => tokens.length - Math.max(read, cached);
    const all = [...this.#waiting[lane]];
    return lane === "call" && this.#passes++ % 4 < 3 ? all.sort((a, b) => left(a) - left(b)) : all;
  }

  /** Starts its tree, or starts it again where another has since read more of it. False if it has failed. */
  async #prepare(prompt: Waiting): Promise<boolean> {
    try {
      prompt.opening.signal?.throwIfAborted();
      const { donor, shared } = this.#cache.bestFor(prompt.tokens);
      if (prompt.since !== undefined && shared < prompt.read + LEAST_SHARED) return true;
      prompt.cached = prompt.since === undefined ? shared : prompt.cached + shared - prompt.read;
      prompt.since ??= performance.now();
      await this.reader.start(prompt.tree, prompt.tokens, donor?.tree ?? 0, shared);
      prompt.read = shared;
      this.#cache.add(prompt);
      return true;
    } catch (error) {
      this.#fail(prompt, error);
      return false;
    }
  }

  /** What was read for a caller who has left may serve its next try. */
  #fail(prompt: Waiting, error: unknown): void {
    this.#waiting[prompt.opening.lane].delete(prompt);
    this.close(prompt.tree, !hasCode(error, "OUT_OF_MEMORY"));
    prompt.settle(Promise.reject(error));
  }
}

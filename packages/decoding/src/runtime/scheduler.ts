import { setImmediate } from "node:timers/promises";
import { type Answer, unpackAnswers } from "@steerbeam/core-native";
import { hasCode } from "../checkpoint/system.js";
import type { Commit, Effect, Expand, Rate, Search } from "../search/effects.js";
import type { Tree } from "../search/tree.js";
import type { Admission, Lane, Ticket } from "./admission.js";
import { type GeneratorEngine, ROW, type Step } from "./engine.js";
import { type Opener, type Opening, WholeOpener } from "./openings.js";
import { PromptOpener } from "./prompts.js";
import { type Recorder, SILENT } from "./recorder.js";
import { Guesser } from "./speculation/guesser.js";
import { Odds } from "./speculation/odds.js";
import { RowCost } from "./speculation/row-cost.js";
import { Shelves } from "./speculation/shelves.js";
import { type Speculation, StepBuilder, TokenTree } from "./token-tree.js";

export interface Job<Result> extends Pick<Opening, "context" | "copyGate" | "signal"> {
  readonly ticket: Ticket;
  readonly rootToken: number;
  /** Nodes up to this depth may be scored on a guess. Unset for no guesses. */
  readonly guessDepth?: number | undefined;
  /** Gets the number of the context's tokens that came from the prompt cache. */
  readonly onOpen?: (cachedTokens: number) => void;
  readonly search: (tree: Tree) => Search<Result>;
  readonly commit?: (commit: Commit) => void;
}

interface Waiting {
  readonly lane: Lane;
  readonly tree: TokenTree;
  readonly expansions: readonly Expand[];
  readonly resolve: (answers: Answer[]) => void;
  readonly reject: (error: unknown) => void;
}

interface Batch {
  readonly batch: readonly Waiting[];
  /** What a whole step is worth, in rows. Unset where none may be added on a guess. */
  readonly prize?: number;
}

/** While a call is being written, a pass over other inputs' prompts takes about as long as this many of its steps. */
const STEPS_A_PASS = 4;
const LANES = ["call", "row"] as const;

/** Runs searches on an engine. Each step serves every search that is waiting, so inputs join and leave at any step. */
export class Scheduler {
  #waiting: Waiting[] = [];
  readonly #opener: Opener;
  /** The length of a recent step, in milliseconds. */
  #stepTime = 0;
  /** Tells a pass that is under way that a search is waiting. */
  #wake: (() => void) | undefined;
  #serving = false;
  #trees = 0;
  readonly #shelves = new Shelves();
  readonly #odds = new Odds();
  readonly #rowCost = new RowCost();

  constructor(
    private readonly engine: GeneratorEngine,
    private readonly admission: Admission,
    private readonly recorder: Recorder = SILENT,
    cacheTokens = 0,
  ) {
    const { prompts } = engine;
    this.#opener = prompts
      ? new PromptOpener(engine, prompts, recorder, cacheTokens)
      : new WholeOpener(engine, recorder);
  }

  /** An aborted job stops before its next step. */
  async run<Result>(job: Job<Result>): Promise<Result> {
    const { ticket, rootToken, search, signal } = job;
    const { admission, recorder } = this;
    const tree = new TokenTree(this.#trees++ % 2 ** 31, rootToken, this.#speculationFor(job));
    let open = false;
    const close = (keep: boolean) => {
      if (!open) return;
      open = false;
      this.#opener.close(tree.id, keep);
      recorder.close(tree.id);
    };
    const start = async () => {
      signal?.throwIfAborted();
      const cached = await this.#served(this.#opener.open({ ...job, tree: tree.id, lane: ticket.lane }));
      open = true;
      job.onOpen?.(cached);
    };
    // K/V are only a cache, so an input that runs out of memory gives up its own, waits for room and computes them again.
    const withRoom = async <T>(work: () => Promise<T>): Promise<T> => {
      for (let alone = false; ; alone = admission.single) {
        try {
          if (!open) await start();
          signal?.throwIfAborted();
          return await work();
        } catch (error) {
          if (!hasCode(error, "OUT_OF_MEMORY")) throw error;
          // Guesses take memory too, so even an input that ran alone may fit without them.
          if (!tree.stopGuessing() && alone) throw error;
          close(false);
          tree.forget();
          await admission.yield(ticket);
        }
      }
    };

    await admission.enter(ticket, signal);
    try {
      await withRoom(async () => {});
      const running = search(tree);
      for (let state = recorder.search(() => running.next()); ; ) {
        if (state.done) return state.value;
        const replies = await this.#perform(state.value, job, (rows) =>
          withRoom(() => this.#expand(ticket.lane, tree, rows)),
        );
        state = recorder.search(() => running.next(replies));
      }
    } finally {
      if (open && tree.counts.guessed > 0) recorder.speculation(tree.counts);
      tree.forget();
      close(true);
      admission.leave(ticket);
    }
  }

  /** A device sends back only a row's best tokens, so it has no logits to keep. */
  #speculationFor({ context, guessDepth }: Job<unknown>): Speculation | undefined {
    const { onDevice, shape } = this.engine;
    if (guessDepth === undefined || onDevice) return undefined;
    const depth = Math.min(guessDepth, shape.maxPositions - 1 - (shape.kind === "decoder-only" ? context.length : 0));
    const guesser = new Guesser(context, { depth, vocabularySize: shape.vocabularySize }, this.#odds);
    return { guesser, shelves: this.#shelves };
  }

  async #perform(effects: readonly Effect[], { commit }: Job<unknown>, expand: (rows: Expand[]) => Promise<Answer[]>) {
    const expansions = effects.filter((effect) => effect.kind === "expand");
    if (expansions.length === effects.length) return expand(expansions);
    const replies = new Map<Effect, unknown>();
    const note = (asked: readonly Effect[], given: readonly unknown[]) => {
      for (const [index, effect] of asked.entries()) replies.set(effect, given[index]);
    };
    for (const effect of effects) if (effect.kind === "commit") commit?.(effect);
    await Promise.all(effects.map((effect) => effect.kind === "wait" && effect.until));
    if (expansions.length > 0) note(expansions, await expand(expansions));
    const ratings = effects.filter((effect): effect is Rate => effect.kind === "rate");
    for (const scorer of new Set(ratings.map((rating) => rating.scorer))) {
      const own = ratings.filter((rating) => rating.scorer === scorer);
      note(own, await this.recorder.wait("guide", async () => scorer.score(own.map(({ item }) => item))));
    }
    return effects.map((effect) => replies.get(effect));
  }

  #expand(lane: Lane, tree: TokenTree, expansions: readonly Expand[]): Promise<Answer[]> {
    return this.#served(
      new Promise((resolve, reject) => this.#waiting.push({ lane, tree, expansions, resolve, reject })),
    );
  }

  /** Sees to it that work which has just been queued is taken up. */
  #served<T>(work: Promise<T>): Promise<T> {
    this.#wake?.();
    if (!this.#serving) void this.#serveWhileAnyWait();
    return work;
  }

  /** Inputs are opened first, so that they share steps. But a call waits for at most one pass of each lane a step. */
  async #serveWhileAnyWait(): Promise<void> {
    this.#serving = true;
    for (const opened = new Set<Lane>(); ; ) {
      // A turn of the event loop lets every search that was just answered ask again, and lets the caller's timers run.
      await this.recorder.gather(setImmediate);
      const lane = LANES.find((each) => this.#opener.has(each) && !(opened.has(each) && this.#callWaits));
      if (lane) {
        await this.#pass(lane);
        opened.add(lane);
      } else if (this.#waiting.length > 0) {
        const taken = this.#takeWaiting();
        await this.#step(taken);
        if (taken.prize !== undefined) opened.clear();
      } else break;
    }
    this.#serving = false;
  }

  get #callWaits(): boolean {
    return this.#waiting.some(({ lane }) => lane === "call");
  }

  /** An encoder's pass cannot be divided, so calls step between its layers. */
  async #pass(lane: Lane): Promise<void> {
    const { stepAtOnce } = this.engine;
    let over = false;
    const pass = this.#opener.pass(lane, this.#callWaits ? STEPS_A_PASS * this.#stepTime : Infinity).then(() => {
      over = true;
      this.#wake?.();
    });
    while (stepAtOnce && !over) {
      if (this.#callWaits) await this.#step(this.#takeWaiting(), stepAtOnce);
      else await new Promise<void>((wake) => (this.#wake = wake));
      await setImmediate();
    }
    await pass;
  }

  /** Those that guesses have answered go first and alone, so that they are back in time for the others' step. */
  #takeWaiting(): Batch {
    const ready = this.#waiting.filter(({ tree, expansions }) => tree.isReadyFor(expansions));
    if (ready.length === 0) return { batch: this.#waiting.splice(0), prize: 1 / this.#rowCost.share };
    this.#waiting = this.#waiting.filter((waiting) => !ready.includes(waiting));
    return { batch: ready };
  }

  async #step({ batch, prize }: Batch, run = (step: Step) => this.engine.step(step)): Promise<void> {
    const started = performance.now();
    try {
      const step = this.recorder.schedule(() => {
        const builder = new StepBuilder();
        this.#shelves.beginStep();
        for (const { tree, expansions } of batch) tree.addTo(builder, expansions, prize && prize / batch.length);
        return builder.build();
      });
      const rows = step.rows.length / ROW.width;
      const packed = await (rows === 0 && step.queries.length > 0
        ? this.recorder.wait("select", () => run(step))
        : this.recorder.step(step, batch, () => run(step)));
      if (rows > 0) this.#noteStep(rows, performance.now() - started);
      this.recorder.schedule(() => {
        const answers = unpackAnswers(packed);
        for (const { expansions, resolve } of batch) resolve(answers.splice(0, expansions.length));
      });
    } catch (error) {
      // Out of memory, the newest quarter make room. The rest go one by one, so that an input at fault fails alone.
      const failing = batch.length === 1 ? 1 : hasCode(error, "OUT_OF_MEMORY") ? Math.ceil(batch.length / 4) : 0;
      const byAge = batch.toSorted((a, b) => a.tree.id - b.tree.id);
      for (const { reject } of byAge.splice(batch.length - failing)) reject(error);
      await setImmediate();
      for (const waiting of byAge) {
        waiting.tree.forget();
        await this.#step({ batch: [waiting] });
      }
    }
  }

  #noteStep(rows: number, ms: number): void {
    this.#rowCost.note(rows, ms);
    // It follows a fall at once, and a rise slowly.
    this.#stepTime = Math.min(ms, 1.1 * this.#stepTime || Infinity);
  }
}

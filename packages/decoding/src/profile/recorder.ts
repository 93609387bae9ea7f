// Stands between the scheduler and its work, and turns that work into events.
import { type GeneratorEngine, ROW, type Step } from "../runtime/engine.js";
import { type Share, stepCost } from "./cost.js";
import type { Phase, ProfileEvent } from "./events.js";
import { tallying } from "./stopwatch.js";

/** An input in a step. */
interface Member {
  readonly tree: { readonly id: number; readonly slotsInUse: number };
  readonly expansions: readonly unknown[];
}

/** Each method that takes `work` calls it at once, and gives its result. */
export interface Recorder {
  /** Work on the caller's thread. */
  run<T>(phase: "search" | "schedule", work: () => T): T;
  /** Work that may go on elsewhere. */
  wait<T>(phase: "tokenise" | "guide" | "detokenise", work: () => Promise<T>): Promise<T>;
  open(tree: number, contextTokens: number, work: () => Promise<void>): Promise<void>;
  step<T>(step: Step, members: readonly Member[], work: () => Promise<T>): Promise<T>;
  close(tree: number): void;
}

/** For when nobody listens. It reads no clock. */
export const SILENT: Recorder = {
  run: (_phase, work) => work(),
  wait: (_phase, work) => work(),
  open: (_tree, _contextTokens, work) => work(),
  step: (_step, _members, work) => work(),
  close() {},
};

interface OpenInput {
  readonly start: number;
  readonly contextTokens: number;
  /** For each slot, the length of the path that ends in it. */
  readonly depths: number[];
  firstToken?: number;
}

export class ListeningRecorder implements Recorder {
  readonly #inputs = new Map<number, OpenInput>();
  /** When the engine last answered. It serves calls in order, so a call made before then was only waiting. */
  #engineFree = 0;
  #warned = false;

  constructor(
    private readonly engine: GeneratorEngine,
    private readonly listener: (event: ProfileEvent) => void,
  ) {}

  /** Rules and banks come in hundreds of slivers, so each is reported as one stretch of their total length. */
  run<T>(phase: Phase, work: () => T): T {
    const parts = { rules: 0, banks: 0 };
    const start = performance.now();
    const result = tallying(parts, work);
    const end = performance.now();
    const rules = end - parts.rules;
    const banks = rules - parts.banks;
    this.#span(phase, start, banks);
    this.#span("banks", banks, rules);
    this.#span("rules", rules, end);
    return result;
  }

  async wait<T>(phase: Phase, work: () => Promise<T>): Promise<T> {
    const start = performance.now();
    try {
      return await work();
    } finally {
      this.#span(phase, start, performance.now());
    }
  }

  async open(tree: number, contextTokens: number, work: () => Promise<void>): Promise<void> {
    const start = performance.now();
    await work();
    this.#inputs.set(tree, { start, contextTokens, depths: [] });
    this.#span("encode", ...this.#engineTurn(start));
  }

  async step<T>(step: Step, members: readonly Member[], work: () => Promise<T>): Promise<T> {
    const start = performance.now();
    const result = await work();
    const [served, end] = this.#engineTurn(start);
    const selecting = Math.max(served, end - this.engine.selectMs());
    this.#span("model", served, selecting);
    this.#span("select", selecting, end);

    const shares = this.#shares(step, members);
    const requests = members.reduce((sum, { expansions }) => sum + expansions.length, 0);
    for (const { tree } of members) this.#inputs.get(tree.id)!.firstToken ??= end;
    this.#emit({
      kind: "step",
      start,
      end,
      inputs: members.length,
      requests,
      merged: requests - step.outputs.length,
      rows: step.rows.length / ROW.width,
      slots: shares.reduce((sum, { slots }) => sum + slots, 0),
      ...stepCost(this.engine, shares),
    });
    return result;
  }

  close(tree: number): void {
    const { start, contextTokens, firstToken } = this.#inputs.get(tree)!;
    this.#inputs.delete(tree);
    this.#emit({ kind: "input", start, end: performance.now(), contextTokens, firstToken });
  }

  /** The time that the engine spent on a call that it has just answered. */
  #engineTurn(called: number): [start: number, end: number] {
    const start = Math.max(called, this.#engineFree);
    this.#engineFree = performance.now();
    return [start, this.#engineFree];
  }

  /** The members' rows lie in their order. */
  #shares({ rows }: Step, members: readonly Member[]): Share[] {
    let at = 0;
    return members.map(({ tree }) => {
      const { contextTokens, depths } = this.#inputs.get(tree.id)!;
      const first = at;
      let attended = 0;
      for (; rows[at + ROW.tree] === tree.id; at += ROW.width) {
        const parent = rows[at + ROW.parent]!;
        const depth = parent < 0 ? 1 : depths[parent]! + 1;
        depths[rows[at + ROW.slot]!] = depth;
        attended += depth;
      }
      return { rows: (at - first) / ROW.width, contextTokens, slots: tree.slotsInUse, attended };
    });
  }

  #span(phase: Phase, start: number, end: number): void {
    if (end > start) this.#emit({ kind: "phase", phase, start, end });
  }

  /** A listener's mistake must not cost an input its result. */
  #emit(event: ProfileEvent): void {
    try {
      this.listener(event);
    } catch (error) {
      if (!this.#warned) process.emitWarning(`onProfile threw, and decoding goes on: ${String(error)}`);
      this.#warned = true;
    }
  }
}

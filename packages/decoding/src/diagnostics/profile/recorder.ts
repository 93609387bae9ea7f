// Turns the scheduler's work into events.
import { type GeneratorEngine, ROW, type Step } from "../../runtime/engine.js";
import type { Member, Recorder } from "../../runtime/recorder.js";
import { tallying } from "../../search/stopwatch.js";
import { type UnitCosts, unitCosts } from "./cost.js";
import type { InputEvent, Phase, ProfileEvent, StepEvent } from "./events.js";

interface OpenInput {
  readonly start: number;
  readonly contextTokens: number;
  /** For each slot, the length of the path that ends in it. */
  readonly depths: number[];
  firstToken?: number;
}

/** A step's outputs cannot show this, since some of them are guesses. */
function mergedAmong(expansions: Member["expansions"]): number {
  if (expansions.length < 2) return 0;
  return expansions.length - new Set(expansions.map(({ node }) => node)).size;
}

export class ListeningRecorder implements Recorder {
  readonly #inputs = new Map<number, OpenInput>();
  readonly #costs: UnitCosts;
  /** When the engine last answered. It serves calls in order, so a call made before then was only waiting. */
  #engineFree = 0;
  #turnStart: number | undefined;
  /** Of the input that is about to close. */
  #speculation: InputEvent["speculation"];
  #steps = 0;
  #warned = false;

  constructor(
    private readonly engine: GeneratorEngine,
    private readonly listener: (event: ProfileEvent) => void,
  ) {
    this.#costs = unitCosts(engine);
  }

  /** Rules and banks come in hundreds of slivers, so each is reported as one span of their total length. */
  search<T>(work: () => T): T {
    const parts = { rules: 0, banks: 0 };
    const start = performance.now();
    const result = tallying(parts, work);
    const end = performance.now();
    const rules = end - parts.rules;
    const banks = rules - parts.banks;
    this.#span("search", start, banks);
    this.#span("banks", banks, rules);
    this.#span("rules", rules, end);
    return result;
  }

  gather(work: () => Promise<void>): Promise<void> {
    this.#turnStart = performance.now();
    return work();
  }

  schedule<T>(work: () => T): T {
    const start = this.#turnStart ?? performance.now();
    this.#turnStart = undefined;
    const result = work();
    this.#span("schedule", start, performance.now());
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

  async encode(work: () => Promise<void>): Promise<void> {
    const [start, stepped] = [performance.now(), this.#steps];
    await work();
    // A step that ran between its layers does not show that it was waiting.
    const served = this.#answered(start);
    this.#span("encode", this.#steps > stepped ? start : served, this.#engineFree);
  }

  open(tree: number, contextTokens: number, start: number): void {
    this.#inputs.set(tree, { start, contextTokens, depths: [] });
  }

  async step<T>(step: Step, members: readonly Member[], work: () => Promise<T>): Promise<T> {
    const start = performance.now();
    this.#steps++;
    const answering = work();
    // Counted while the engine works.
    const event = this.#count(step, members, start);
    const result = await answering;
    const served = this.#answered(start);
    const end = this.#engineFree;
    const { selectMs, replays: _, ...deviceBytes } = this.engine.report();
    const selecting = Math.max(served, end - selectMs);
    this.#span("model", served, selecting);
    this.#span("select", selecting, end);
    for (const { tree } of members) this.#inputs.get(tree.id)!.firstToken ??= end;
    Object.assign(event, { end }, this.engine.onDevice && deviceBytes);
    this.#emit(event);
    return result;
  }

  speculation({ guessed, used, stepsSaved }: NonNullable<InputEvent["speculation"]>): void {
    this.#speculation = { guessed, used, stepsSaved };
  }

  close(tree: number): void {
    const { start, contextTokens, firstToken } = this.#inputs.get(tree)!;
    this.#inputs.delete(tree);
    const speculation = this.#speculation;
    this.#speculation = undefined;
    this.#emit({ kind: "input", start, end: performance.now(), contextTokens, firstToken, speculation });
  }

  /** Notes that the engine has answered a call, and gives the time at which it took that call up. */
  #answered(called: number): number {
    const served = Math.max(called, this.#engineFree);
    this.#engineFree = performance.now();
    return served;
  }

  /** One plain loop, as it runs on caches that the last step has emptied. The members' rows lie in their order. */
  #count({ rows }: Step, members: readonly Member[], start: number): StepEvent {
    const costs = this.#costs;
    let requests = 0;
    let merged = 0;
    let slots = 0;
    let context = 0;
    let operations = 0;
    let at = 0;
    for (const { tree, expansions } of members) {
      const { contextTokens, depths } = this.#inputs.get(tree.id)!;
      requests += expansions.length;
      merged += mergedAmong(expansions);
      slots += tree.slotsInUse;
      context += contextTokens;
      for (; at < rows.length && rows[at + ROW.tree] === tree.id; at += ROW.width) {
        const parent = rows[at + ROW.parent]!;
        const depth = parent < 0 ? 1 : depths[parent]! + 1;
        depths[rows[at + ROW.slot]!] = depth;
        const { row, contextToken, ancestor } = costs.operations;
        operations += row + contextTokens * contextToken + depth * ancestor;
      }
    }
    return {
      kind: "step",
      start,
      end: start,
      inputs: members.length,
      requests,
      merged,
      rows: rows.length / ROW.width,
      slots,
      weightBytes: costs.weightBytes,
      keyValueBytes: context * costs.keyValueBytes.contextToken + slots * costs.keyValueBytes.slot,
      operations,
    };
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

// A grammar as a constraint. It counts the tokens that are left, and refuses any after which the text could not close.
import { GRAMMAR, SteerbeamError, type TokenMask } from "@steerbeam/core-native";
import { BROKEN, type ConstraintState, FREE, intersect, NO_ROOM } from "../../search/constraint.js";
import { completionOf } from "./completion.js";
import type { Grammar } from "./grammars.js";
import { type Reading, read } from "./json-values.js";

export interface Progress {
  /** The matcher's. */
  readonly state: number;
  /** Tokens that may still be written. */
  readonly room: number;
  /** The other constraints. Of JSON they see only the values. */
  readonly inner: ConstraintState;
  /** Unset for plain text. */
  readonly reading: Reading | undefined;
  /** Whether anything has been written. */
  readonly begun?: boolean;
  /** The rest of a forced run. */
  readonly run?: readonly number[];
}

const ENDERS = [".", ",", "!", "?", ";", "\n", "\n\n", ".\n"];

export class ShapeState implements ConstraintState {
  readonly refuses = true;
  readonly status: "met" | "open";
  readonly closed: boolean;
  readonly atRisk: boolean;
  /** Banks are for the other constraints' goals. The grammar sees to its own by `room`. */
  readonly owed: number;
  readonly owedAfresh: number;
  readonly unmet: number;
  readonly unmetKey: number;
  readonly proposals: readonly number[];
  /** The tokens that are enough to close it. */
  readonly toClose: number;
  #run: readonly number[] | undefined;

  constructor(
    readonly grammar: Grammar,
    readonly progress: Progress,
  ) {
    const { state, inner, run } = progress;
    this.toClose = bounded(() => grammar.matcher.owed(state));
    this.closed = this.toClose === 0 && grammar.matcher.isClosed(state);
    this.status = this.toClose === 0 && inner.status === "met" ? "met" : "open";
    ({ atRisk: this.atRisk, owed: this.owed, owedAfresh: this.owedAfresh } = inner);
    ({ unmet: this.unmet, unmetKey: this.unmetKey } = inner);
    this.proposals = this.#inText ? inner.proposals : FREE.proposals;
    this.#run = run;
  }

  get mask(): TokenMask {
    return this.#narrowed(bounded(() => this.grammar.mask(this.progress.state)));
  }

  get enders(): readonly number[] | undefined {
    const { state, begun } = this.progress;
    if (this.status === "open" || this.atRisk || !begun) return undefined;
    const mask = bounded(() => this.grammar.mask(state));
    const tokens = ENDERS.flatMap((text) => [...this.grammar.model.vocabulary.prefixesOf(text)].slice(0, 1));
    return tokens.map(({ token }) => token).filter((token) => !((mask[token >> 5]! >> (token & 31)) & 1));
  }

  exactMask(): TokenMask {
    const { state, room } = this.progress;
    return this.#narrowed(bounded(() => this.grammar.matcher.mask(state, room)));
  }

  after(token: number): ConstraintState {
    const { grammar, progress } = this;
    if (grammar.model.defaults.eos_token_id.includes(token)) return this.toClose === 0 ? this : BROKEN;
    const state = bounded(() => grammar.matcher.advance(progress.state, token));
    if (state === GRAMMAR.dead) return BROKEN;
    const { inner, reading } = this.#innerAfter(token);
    if (inner.status === "broken") return BROKEN;
    const run = this.#run && this.#run.length > 1 && this.#run[0] === token ? this.#run.slice(1) : undefined;
    const begun = progress.begun || /\S/.test(grammar.model.vocabulary.byteString(token));
    const next = new ShapeState(grammar, { state, room: progress.room - 1, inner, reading, run, begun });
    return next.toClose === Infinity ? BROKEN : next.toClose >= progress.room ? NO_ROOM : next;
  }

  forced(): number | Promise<unknown> | undefined {
    const { grammar } = this;
    const { matcher } = grammar;
    const { state, room } = this.progress;
    if (!this.#run) {
      const run = bounded(() => grammar.run(state));
      if (run instanceof Promise) return run;
      // Near the limit, the usual spelling may take too many tokens.
      const end = run.reduce((at, token) => matcher.advance(at, token), state);
      this.#run = run.length + bounded(() => matcher.owed(end)) <= room ? run : [];
    }
    return this.#run[0];
  }

  completion(): readonly number[] | undefined {
    const tokens = completionOf(new ShapeState(this.grammar, { ...this.progress, room: Infinity }));
    return tokens && tokens.length <= this.progress.room ? tokens : undefined;
  }

  get #inText(): boolean {
    const { reading } = this.progress;
    return !reading || (reading.within === "string" && reading.escape === "");
  }

  /** Another constraint's mask refuses words, which matters only where words are written. */
  #narrowed(mask: TokenMask): TokenMask {
    const other = this.#inText && this.progress.inner.mask;
    return other ? intersect(mask, other) : mask;
  }

  #innerAfter(token: number): Pick<Progress, "inner" | "reading"> {
    let { inner } = this.progress;
    if (inner === FREE || !this.progress.reading) return { inner: inner.after(token), reading: undefined };
    const { vocabulary } = this.grammar.model;
    const bytes = vocabulary.byteString(token);
    const { reading, values } = read(this.progress.reading, bytes);
    if (values === bytes) return { inner: inner.after(token), reading };
    for (let at = 0; at < values.length; ) {
      const [longest] = vocabulary.prefixesOf(values.slice(at));
      if (longest) inner = inner.after(longest.token);
      at += longest?.length ?? 1;
    }
    return { inner, reading };
  }
}

/** Runs a call that may add states to a matcher. */
function bounded<Result>(call: () => Result): Result {
  try {
    return call();
  } catch (cause) {
    const message =
      "The output took the shape's matcher past its limit of states. Lower `maxNewTokens`, or simplify it.";
    throw new SteerbeamError("SHAPE_TOO_COMPLEX", message, { cause });
  }
}

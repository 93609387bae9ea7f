// What a search knows of any constraint. The kinds are in `constraints/`.
import type { TokenMask } from "@steerbeam/core-native";

/** What may be written after some tokens, and what is still owed. It never changes, so hypotheses share it. */
export interface ConstraintState {
  after(token: number): ConstraintState;
  /** Whether the output may end here, may not yet, or never can. */
  readonly status: "met" | "open" | "broken";
  /** The text breaks the constraint unless its last word grows, so it may not end here. */
  readonly atRisk: boolean;
  /** Tokens that are enough to reach "met". */
  readonly owed: number;
  /** The same with no goal under way. A hypothesis's bank is this, at the start of its search, less its own `owed`. */
  readonly owedAfresh: number;
  /** Goals that are still to be reached. A sentence search spreads them over its sentences. */
  readonly unmet: number;
  /** A hash of which goals those are. */
  readonly unmetKey: number;
  /** Tokens that lower `owed`. There is one whenever anything is owed. Equal states share the list. */
  readonly proposals: readonly number[];
  /** The only tokens that do not break it. The select kernel applies it, so the others cost a search nothing. */
  readonly mask?: TokenMask;
  /** Whether a token that the mask allows may break it or put it at risk. A search then asks for spare candidates. */
  readonly refuses: boolean;
  /** Whether a sentence ends here, if that text would follow. A constraint that has this may end the output before the model would. */
  readonly endsBefore?: (next: string) => boolean;
  /** Whether nothing may follow, so that the output ends with no end-of-text token. */
  readonly closed?: boolean;

  // A constraint that has these promises a whole output. It holds the others within it, and is never joined by `all`.
  /** Tokens that it refuses here, where the output may end. If the model is set on those, its answer is over. */
  readonly enders?: readonly number[];
  /** `mask`, less the tokens that lead to `NO_ROOM`. It costs more, so it is asked for only once one of those came up. */
  exactMask?(): TokenMask;
  /** The token that must come next, with no word from the model. A promise says when to ask again. */
  forced?(): number | Promise<unknown> | undefined;
  /** Tokens that reach "met" within the limit, for a search that is stuck. There are some at the start. */
  completion?(): readonly number[] | undefined;
}

/** Allows everything. A constraint spreads this, and sets the fields that it needs. */
export const FREE: ConstraintState = {
  after: () => FREE,
  status: "met",
  atRisk: false,
  owed: 0,
  owedAfresh: 0,
  unmet: 0,
  unmetKey: 0,
  proposals: [],
  refuses: false,
};

export const BROKEN: ConstraintState = { ...FREE, status: "broken", after: () => BROKEN };

/** Broken by being too long, so that no other token would do better. */
export const OVERRUN: ConstraintState = { ...BROKEN, after: () => OVERRUN };

/** Broken by a token that is allowed in itself, but leaves too few others to finish with. */
export const NO_ROOM: ConstraintState = { ...BROKEN, after: () => NO_ROOM };

const intersections = new WeakMap<TokenMask, WeakMap<TokenMask, TokenMask>>();

export function intersect(a: TokenMask, b: TokenMask): TokenMask {
  const known = intersections.get(a) ?? intersections.set(a, new WeakMap()).get(a)!;
  return (
    known.get(b) ??
    known
      .set(
        b,
        a.map((word, at) => word & b[at]!),
      )
      .get(b)!
  );
}

function both(a: ConstraintState, b: ConstraintState): ConstraintState {
  if (a.status === "broken" || b.status === "broken") return a === OVERRUN || b === OVERRUN ? OVERRUN : BROKEN;
  if (a === FREE || b === FREE) return a === FREE ? b : a;
  const proposing = b.proposals.length === 0 ? a : a.proposals.length === 0 ? b : undefined;
  return {
    after: (token) => both(a.after(token), b.after(token)),
    status: a.status === "open" ? "open" : b.status,
    atRisk: a.atRisk || b.atRisk,
    owed: a.owed + b.owed,
    owedAfresh: a.owedAfresh + b.owedAfresh,
    unmet: a.unmet + b.unmet,
    unmetKey: a.unmetKey + b.unmetKey,
    proposals: proposing?.proposals ?? [...new Set([...a.proposals, ...b.proposals])],
    mask: a.mask && b.mask ? intersect(a.mask, b.mask) : (a.mask ?? b.mask),
    refuses: a.refuses || b.refuses,
    endsBefore: a.endsBefore ?? b.endsBefore,
    closed: a.closed || b.closed,
  };
}

/** The constraint that all of these hold. */
export const all = (...states: readonly ConstraintState[]): ConstraintState => states.reduce(both, FREE);

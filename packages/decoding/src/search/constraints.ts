// What searches need to know of phrases. `constraints/` builds these from text.

/** Progress towards the required phrases after some tokens. */
export interface Requirements {
  /** Tokens that are enough to meet them all; phrases that overlap may take fewer. */
  readonly owed: number;
  /**
   * The same with no phrase under way, not even by its space. A hypothesis's bank is this, at the start of the search,
   * less its own `owed`.
   */
  readonly owedAfresh: number;
  /** Phrases still to be written. */
  readonly unmet: number;
  /** Tokens that make progress. At least one does, whenever anything is owed. */
  readonly proposals: readonly number[];
  after(token: number): Requirements;
}

/** How near some tokens are to a forbidden phrase. */
export interface Prohibitions {
  /** The text holds a forbidden phrase, whatever follows. */
  readonly broken: boolean;
  /** The text ends with one, which only the rest of a longer word can take back. */
  readonly atRisk: boolean;
  after(token: number): Prohibitions;
}

export const NOTHING_REQUIRED: Requirements = {
  owed: 0,
  owedAfresh: 0,
  unmet: 0,
  proposals: [],
  after: () => NOTHING_REQUIRED,
};

export const NOTHING_FORBIDDEN: Prohibitions = { broken: false, atRisk: false, after: () => NOTHING_FORBIDDEN };

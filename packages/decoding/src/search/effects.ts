// A search is synchronous and knows nothing of batches: it yields what it needs, and is resumed with the replies.
import type { Answer, Query } from "@steerbeam/core-native";
import type { DraftSentence } from "./draft.js";
import type { Score, ScoredText, Scorer, Scores } from "./scorer.js";
import type { TreeNode } from "./tree.js";

/** Asks the model what may follow a node. The reply is an `Answer`. */
export interface Expand {
  readonly kind: "expand";
  readonly node: TreeNode;
  readonly query: Query;
  /** Gives the rest of a phrase that is under way, which a runtime may score before it is asked to. */
  readonly owed?: (() => readonly number[]) | undefined;
}

/** Asks a scorer about a text. The reply is a `Score`. */
export interface Rate {
  readonly kind: "rate";
  readonly scorer: Scorer;
  readonly item: ScoredText;
}

/** Says that the output begins with these sentences, whatever follows. There is no reply. */
export interface Commit {
  readonly kind: "commit";
  readonly sentences: readonly DraftSentence[];
}

/** Resumes the search once a promise has settled. There is no reply. */
export interface Wait {
  readonly kind: "wait";
  readonly until: Promise<unknown>;
}

export type Effect = Expand | Rate | Commit | Wait;

/** It gets a reply for each effect that it yields, in order. */
export type Search<Result> = Generator<readonly Effect[], Result, readonly unknown[]>;

export function* expand(effects: readonly Expand[]): Search<readonly Answer[]> {
  return (yield effects) as readonly Answer[];
}

export function* rate(effects: readonly Rate[]): Search<readonly Score[]> {
  return effects.length > 0 ? ((yield effects) as readonly Score[]) : [];
}

export function* waitFor(until: Promise<unknown>): Search<void> {
  yield [{ kind: "wait", until }];
}

/** What each scorer says of one text. */
export function* scoresOf(scorers: readonly Scorer[], item: ScoredText): Search<Scores> {
  const scores = yield* rate(scorers.map((scorer) => ({ kind: "rate", scorer, item })));
  return new Map(scorers.map((scorer, at) => [scorer, scores[at]!]));
}

/** Runs searches side by side, so that each step of the model serves all that are still going. */
export function* lockstep<Result>(searches: readonly Search<Result>[]): Search<Result[]> {
  const states = searches.map((search) => search.next());
  while (states.some((state) => !state.done)) {
    const replies = [...(yield states.flatMap((state) => (state.done ? [] : state.value)))];
    states.forEach((state, index) => {
      if (!state.done) states[index] = searches[index]!.next(replies.splice(0, state.value.length));
    });
  }
  return states.map((state) => state.value as Result);
}

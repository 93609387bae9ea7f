// The filter (Mao et al., 2021): a token that the constraint proposes is offered only where the model finds it plausible.
import type { Answer } from "@steerbeam/core-native";
import type { Expand } from "./effects.js";

/** What a token must have to be plausible. 0 turns a test off. */
export interface Filter {
  readonly rank: number;
  readonly probability: number;
}

/** Draws, or too few candidates, do not show where the rank ends. A second query of a row costs no model work. */
export function rankQueries(filter: Filter | undefined, asked: readonly Expand[], count: number): Expand[] {
  if (!filter?.rank || (!asked[0]!.query.sampling && filter.rank <= count)) return [];
  return asked.map((each) => ({ ...each, query: { ...each.query, count: filter.rank, sampling: undefined } }));
}

/** The least score that passes. */
export function floorOf(filter: Filter | undefined, { ranked }: Answer): number {
  return filter ? Math.max(ranked[filter.rank - 1]?.score ?? -Infinity, Math.log(filter.probability)) : -Infinity;
}

// Required phrases, as the states that a banked search steps through.
import { type GroupProgress, isWordCharacter, PhraseMatcher } from "@steerbeam/core-native";
import { type ConstraintState, FREE } from "../../search/constraint.js";
import { inPhase } from "../../search/stopwatch.js";
import type { Vocabulary } from "../vocabulary.js";
import type { Spelling, Way } from "./spelling.js";

export interface RequiredGroup {
  /** Any one of these meets it. */
  readonly spellings: readonly Spelling[];
  readonly need: number;
  /** Whether it must follow the ordered groups before it. */
  readonly ordered: boolean;
}

/** What the text ends with, which decides whether a phrase may begin with no space. */
type Edge = (typeof EDGES)[number];
const EDGES = ["space", "opener", "other"] as const;

/**
 * Each proposal leads to a new state, whose cost follows the number of phrases. So past 32 phrases, only the first few
 * that are still owed are proposed. The model may write any of the others by itself.
 */
const mostProposed = (phrases: number): number => Math.max(6, 32 ** 2 / phrases);
/** With many phrases few states come twice, so the cache is emptied at this size. */
const MOST_CACHED = 20_000;

/** A quote may as well be closing, so a phrase is offered there both with a space and without. */
function edgeOf(lastByte: string): Edge {
  if (/[ \n\t]/.test(lastByte)) return "space";
  return /["([/-]/.test(lastByte) ? "opener" : "other";
}

/** The fewest tokens that meet a phrase. */
export const weightOf = (spellings: readonly Spelling[]): number =>
  Math.min(...spellings.map(({ opening }) => opening.tokens));

function waysOn({ opening, ways, joins }: Spelling, matched: number, edge: Edge, provisional: boolean): Way[] {
  // Lengthening the last word would take back the phrase that it has just met.
  const usable = (at: number) => (provisional && joins[at] ? undefined : ways[at]);
  const underWay = matched > 0 ? usable(matched) : undefined;
  const unspaced = edge === "other" ? undefined : usable(0);
  const spaced = edge === "space" && unspaced && unspaced.tokens <= opening.tokens ? undefined : opening;
  return [underWay, unspaced, spaced].filter((way) => way !== undefined);
}

class RequiredStates {
  readonly #matcher: PhraseMatcher;
  readonly #states = new Map<number, ConstraintState>();
  /** By a state's key and a token. */
  readonly #successors = new Map<number, Map<number, ConstraintState>>();
  readonly #weights: readonly number[];
  /** A token that ends a word, offered so that a provisional match can always be made final. */
  readonly #closer: number | undefined;

  constructor(
    private readonly groups: readonly RequiredGroup[],
    private readonly vocabulary: Vocabulary,
    ignoreCase: boolean,
  ) {
    this.#matcher = new PhraseMatcher(
      groups.map(({ spellings, ...counts }) => ({ patterns: spellings.map(({ text }) => text), ...counts })),
      { ignoreCase },
    );
    this.#weights = groups.map(({ spellings }) => weightOf(spellings));
    this.#closer = [...vocabulary.prefixesOf(".")][0]?.token;
  }

  at(state: number, edge: Edge): ConstraintState {
    const key = EDGES.length * state + EDGES.indexOf(edge);
    let found = this.#states.get(key);
    if (!found) {
      if (this.#states.size >= MOST_CACHED) for (const cache of [this.#states, this.#successors]) cache.clear();
      found = this.#assess(this.#matcher.describe(state), edge, (token) => {
        const successors = this.#successors.get(key) ?? this.#successors.set(key, new Map()).get(key)!;
        return (
          successors.get(token) ??
          successors
            .set(
              token,
              inPhase("banks", () => this.#advance(state, edge, token)),
            )
            .get(token)!
        );
      });
      this.#states.set(key, found);
    }
    return found;
  }

  #advance(state: number, edge: Edge, token: number): ConstraintState {
    const { vocabulary } = this;
    const next = this.#matcher.advance(state, vocabulary.bytes, vocabulary.start(token), vocabulary.end(token));
    const lastByte = vocabulary.byteString(token).at(-1);
    return this.at(next, lastByte === undefined ? edge : edgeOf(lastByte));
  }

  #assess(progress: readonly GroupProgress[], edge: Edge, after: ConstraintState["after"]): ConstraintState {
    const anyProvisional = progress.some(({ provisional }) => provisional);
    const proposals = new Set(anyProvisional && this.#closer !== undefined ? [this.#closer] : []);
    let owed = 0;
    let unmet = 0;
    // Only one phrase can be finished next, so only the furthest along counts.
    let headStart = 0;
    let turnTaken = false;
    let turnJustCame = false;
    let places = mostProposed(progress.length);
    for (let index = 0; index < progress.length; index++) {
      const group = this.groups[index]!;
      const { confirmed, provisional, matched } = progress[index]!;
      const left = group.need - confirmed - Number(provisional);
      if (group.ordered && provisional) turnJustCame = true;
      if (left === 0) continue;
      const weight = this.#weights[index]!;
      owed += left * weight;
      unmet += left;
      if (group.ordered && turnTaken) continue;
      turnTaken ||= group.ordered;
      if (--places < 0 && !matched.some((bytes) => bytes > 0)) continue;
      for (const [alternative, spelling] of group.spellings.entries()) {
        // A repeat, or the next in order, may not overlap the occurrence that has just ended.
        const bytes = provisional || (group.ordered && turnJustCame) ? 0 : matched[alternative]!;
        for (const way of waysOn(spelling, bytes, edge, anyProvisional)) {
          proposals.add(way.token);
          headStart = Math.max(headStart, weight - way.tokens);
        }
      }
    }
    return {
      ...FREE,
      after,
      status: owed > headStart ? "open" : "met",
      owed: owed - headStart,
      owedAfresh: owed,
      unmet,
      proposals: [...proposals],
    };
  }
}

/** The state before any token. `before` is the text that the output continues: a prompt, or nothing. */
export function requireGroups(
  groups: readonly RequiredGroup[],
  vocabulary: Vocabulary,
  before: string,
  ignoreCase: boolean,
): ConstraintState {
  const last = [...before.slice(-2)].at(-1);
  const state = isWordCharacter(last) ? PhraseMatcher.afterWord : PhraseMatcher.atBoundary;
  return new RequiredStates(groups, vocabulary, ignoreCase).at(state, last === undefined ? "opener" : edgeOf(last));
}

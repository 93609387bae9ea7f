// Required phrases, as the states that a banked search steps through.
import { type GroupProgress, isWordCharacter, PhraseMatcher } from "@steerbeam/core-native";
import { type Matching, patternsOf } from "@steerbeam/metrics/text";
import { type ConstraintState, FREE } from "../../search/constraint.js";
import { deriveSeed } from "../../search/seed.js";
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
 * Each proposal is a candidate for every row of a step. So past 32 phrases, only the first few that are still owed are
 * proposed. The model may write any of the others by itself.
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

/** What follows from the confirmed occurrences alone. Many states share it, so a state's cost does not follow the phrases. */
interface Debts {
  /** By group. */
  readonly left: Int32Array;
  readonly owed: number;
  readonly unmet: number;
  readonly unmetKey: number;
  /** The groups that have some left: those in no order, and those in order. */
  readonly waiting: readonly [number[], number[]];
}

const keyOf = (group: number): number => deriveSeed(0, [group]) % 2 ** 32;

const IDLE: GroupProgress = { provisional: false, matched: [] };

class RequiredStates {
  readonly #matcher: PhraseMatcher;
  readonly #states = new Map<number, ConstraintState>();
  /** By a state's key and a token. */
  readonly #successors = new Map<number, Map<number, ConstraintState>>();
  readonly #debts = new Map<number, Debts>();
  readonly #weights: readonly number[];
  /** A token that ends a word, offered so that a provisional match can always be made final. */
  readonly #closer: number | undefined;

  constructor(
    private readonly groups: readonly RequiredGroup[],
    private readonly vocabulary: Vocabulary,
    { ignoreCase, inflected }: Matching,
  ) {
    this.#matcher = new PhraseMatcher(
      groups.map(({ spellings, ...counts }) => {
        // Each spelling has the pattern at its own place. Other forms count, but are the model's to choose.
        const forms = spellings.map(({ text }) => patternsOf(text, inflected));
        return { patterns: [...forms.map(([typed]) => typed!), ...forms.flatMap((each) => each.slice(1))], ...counts };
      }),
      { ignoreCase },
    );
    this.#weights = groups.map(({ spellings }) => weightOf(spellings));
    this.#closer = vocabulary.fullStop;
  }

  at(state: number, edge: Edge): ConstraintState {
    const key = EDGES.length * state + EDGES.indexOf(edge);
    let found = this.#states.get(key);
    if (!found) {
      if (this.#states.size >= MOST_CACHED)
        for (const cache of [this.#states, this.#successors, this.#debts]) cache.clear();
      found = this.#assess(state, edge, (token) => {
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

  #debtsAt(state: number): Debts {
    const left = this.#matcher.confirmed(state);
    const debts = { left, owed: 0, unmet: 0, unmetKey: 0, waiting: [[], []] as Debts["waiting"] };
    for (const [index, { need, ordered }] of this.groups.entries()) {
      left[index] = need - left[index]!;
      debts.owed += left[index] * this.#weights[index]!;
      debts.unmet += left[index];
      debts.unmetKey += left[index] * keyOf(index);
      if (left[index] > 0) debts.waiting[ordered ? 1 : 0].push(index);
    }
    return debts;
  }

  #assess(state: number, edge: Edge, after: ConstraintState["after"]): ConstraintState {
    const { tally, underWay } = this.#matcher.describe(state);
    const debts = this.#debts.get(tally) ?? this.#debts.set(tally, this.#debtsAt(state)).get(tally)!;
    let provisionals = 0;
    for (const { provisional } of underWay.values()) provisionals += Number(provisional);
    const anyProvisional = provisionals > 0;
    const proposals = new Set(anyProvisional && this.#closer !== undefined ? [this.#closer] : []);
    let { owed, unmet, unmetKey } = debts;
    // Only one phrase can be finished next, so only the furthest along counts.
    let headStart = 0;
    let turnTaken = false;
    let turnJustCame = false;
    let places = mostProposed(this.groups.length);
    const [free, inOrder] = debts.waiting;
    const first = free.slice(0, Math.ceil(places) + provisionals).concat(inOrder.slice(0, 1 + provisionals));
    for (const index of underWay.keys()) if (!first.includes(index)) first.push(index);
    for (const index of first.sort((a, b) => a - b)) {
      const [group, weight] = [this.groups[index]!, this.#weights[index]!];
      const { provisional, matched } = underWay.get(index) ?? IDLE;
      if (provisional) {
        owed -= weight;
        unmet--;
        unmetKey -= keyOf(index);
        turnJustCame ||= group.ordered;
      }
      if (debts.left[index] === Number(provisional)) continue;
      if (group.ordered && turnTaken) continue;
      turnTaken ||= group.ordered;
      if (--places < 0 && !matched.some((bytes) => bytes > 0)) continue;
      for (const [alternative, spelling] of group.spellings.entries()) {
        // A repeat, or the next in order, may not overlap the occurrence that has just ended.
        const bytes = provisional || (group.ordered && turnJustCame) ? 0 : (matched[alternative] ?? 0);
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
      unmetKey,
      proposals: [...proposals],
    };
  }
}

/** The state before any token. `before` is the text that the output continues: a prompt, or nothing. */
export function requireGroups(
  groups: readonly RequiredGroup[],
  vocabulary: Vocabulary,
  before: string,
  matching: Matching,
): ConstraintState {
  const last = [...before.slice(-2)].at(-1);
  const state = isWordCharacter(last) ? PhraseMatcher.afterWord : PhraseMatcher.atBoundary;
  return new RequiredStates(groups, vocabulary, matching).at(state, last === undefined ? "opener" : edgeOf(last));
}

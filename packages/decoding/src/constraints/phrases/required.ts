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
type Edge = "space" | "opener" | "other";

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
  readonly #states = new Map<string, ConstraintState>();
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
    this.#closer = [...vocabulary.prefixesOf(".")][0]?.token;
  }

  at(state: number, edge: Edge): ConstraintState {
    const key = `${state} ${edge}`;
    let found = this.#states.get(key);
    if (!found) {
      const successors = new Map<number, ConstraintState>();
      const after = (token: number) => {
        if (!successors.has(token))
          successors.set(
            token,
            inPhase("banks", () => this.#advance(state, edge, token)),
          );
        return successors.get(token)!;
      };
      found = { ...FREE, ...this.#assess(this.#matcher.describe(state), edge), after };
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

  #assess(progress: readonly GroupProgress[], edge: Edge): Partial<ConstraintState> {
    const anyProvisional = progress.some(({ provisional }) => provisional);
    const proposals = new Set(anyProvisional && this.#closer !== undefined ? [this.#closer] : []);
    let owed = 0;
    let unmet = 0;
    // Only one phrase can be finished next, so only the furthest along counts.
    let headStart = 0;
    let turnTaken = false;
    let turnJustCame = false;
    for (const [index, group] of this.groups.entries()) {
      const { confirmed, provisional, matched } = progress[index]!;
      const left = group.need - confirmed - Number(provisional);
      if (group.ordered && provisional) turnJustCame = true;
      if (left === 0) continue;
      const weight = weightOf(group.spellings);
      owed += left * weight;
      unmet += left;
      if (group.ordered && turnTaken) continue;
      turnTaken ||= group.ordered;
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

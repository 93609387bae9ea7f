// Tokens that close a shape and also meet the constraints within it. What each owes does not add up: the shortest way
// to close may have no string for a phrase, or need a number that the source lacks. So this searches, best first.
import { BROKEN, type ConstraintState, NO_ROOM } from "../../search/constraint.js";
import type { Grammar } from "./grammars.js";

/** A grammar's state. Each that follows it is one too, unless it is broken. */
interface Closable extends ConstraintState {
  readonly grammar: Grammar;
  readonly progress: { readonly state: number; readonly inner: ConstraintState };
  readonly toClose: number;
}

/** It gives up after trying this many tokens. */
const MOST_TRIES = 200_000;
/** A token that is owed counts for more than one that is written, so the search heads for the end. */
const WEIGHT = { toClose: 2, goals: 8, detour: 4 };
/** A space comes first, as it lets a word begin. */
const BYTES = Array.from({ length: 256 }, (_, at) => String.fromCharCode((at + 0x20) % 256));

interface Path {
  readonly state: Closable;
  readonly before?: Path;
  readonly token: number;
  readonly length: number;
  /** The tokens since the text was last out of risk. */
  readonly risked: string;
  /** Whether to try each byte, and not only the tokens that are proposed. */
  readonly detours?: true;
}

function tokensOf(last: Path): number[] {
  const tokens: number[] = [];
  for (let path = last; path.before; path = path.before) tokens.push(path.token);
  return tokens.reverse();
}

export function completionOf(start: Closable): number[] | undefined {
  const { matcher, model } = start.grammar;
  let bytes: number[] | undefined;
  const nextTokens = ({ state, detours }: Path): readonly number[] => {
    if (!detours)
      return [...state.proposals, ...(state.toClose > 0 ? [matcher.finishingToken(state.progress.state)] : [])];
    bytes ??= BYTES.flatMap((byte) => [...model.vocabulary.prefixesOf(byte)].map(({ token }) => token));
    return bytes;
  };

  const queues: (Path[] | undefined)[] = [];
  let lowest = Infinity;
  const offer = (path: Path) => {
    const { state, length, detours } = path;
    const priority =
      length + WEIGHT.toClose * state.toClose + WEIGHT.goals * state.owed + (detours ? WEIGHT.detour : 0);
    queues[priority] ??= [];
    queues[priority].push(path);
    lowest = Math.min(lowest, priority);
  };

  const seen = new Set<string>();
  offer({ state: start, token: 0, length: 0, risked: "" });
  for (let tries = 0; tries < MOST_TRIES && lowest < queues.length; ) {
    const path = queues[lowest]?.shift();
    if (!path) {
      lowest++;
      continue;
    }
    if (path.state.status === "met" && !path.state.atRisk) return tokensOf(path);
    if (!path.detours) offer({ ...path, detours: true });
    for (const token of nextTokens(path)) {
      tries++;
      const after = path.state.after(token);
      if (after === BROKEN || after === NO_ROOM) continue;
      const state = after as Closable;
      const risked = state.atRisk ? `${path.risked} ${token}` : "";
      const key = `${state.progress.state} ${state.owed} ${state.unmetKey} ${state.progress.inner.proposals}${risked}`;
      if (seen.size < seen.add(key).size) offer({ state, before: path, token, length: path.length + 1, risked });
    }
  }
  return undefined;
}

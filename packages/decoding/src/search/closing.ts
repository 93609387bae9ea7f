// The end of an output that a search could not finish, written by its constraint with no choice left to the model.
import type { ConstraintState } from "./constraint.js";
import type { Search } from "./effects.js";
import { along } from "./follow.js";
import { agreedBy, type Finished, type Hypothesis, pathOf, type Span } from "./hypothesis.js";
import { logProbsAlong } from "./likelihood.js";
import { emptyHypothesis, type Task } from "./task.js";

function* closedBy(start: Hypothesis, tokens: readonly number[]): Search<Finished[]> {
  const [logProbs] = yield* logProbsAlong(start.node, [tokens.map((token) => [token])]);
  return [{ hypothesis: along(start, tokens, logProbs!), reason: "length", flaws: 1, brokenOff: true }];
}

const openingOf = (task: Task): Hypothesis => along(emptyHypothesis(task), task.forcedFirst);

/** A part of a stuck hypothesis that its constraint can complete, and the tokens that do. It tries ever earlier parts. */
function wayOut(task: Task, stuck: Hypothesis): [Hypothesis, readonly number[]] | undefined {
  const [path, opening] = [pathOf(stuck).slice(task.forcedFirst.length), openingOf(task)];
  for (let back = 1; task.constraint.completion; back *= 2) {
    const start = path.at(-back) ?? opening;
    const tokens = start.constraint.completion!();
    if (tokens) return [start, tokens];
    if (start === opening) break;
  }
  return undefined;
}

/**
 * Takes a stuck search along its constraint's way out, and hands it back to the model. It goes twice as far each time
 * that the search gets stuck again.
 */
export function* detoured(
  task: Task,
  span: Span,
  stuck: Hypothesis,
  resume: (span: Span) => Search<Finished[]>,
): Search<Finished[]> {
  const [from, tokens] = wayOut(task, stuck) ?? [];
  if (!from || !tokens) return [];
  const { detour = 1 } = span;
  const closed = yield* closedBy(from, tokens.slice(0, detour));
  if (detour >= tokens.length) return closed;
  const found = yield* resume({ ...span, start: closed[0]!.hypothesis, detour: 2 * detour });
  return found.map((each) => ({ ...each, flaws: 1, brokenOff: true }));
}

/** Proposals that bring what is owed down, as far as they can. */
function paying(start: ConstraintState, room: number): number[] {
  const tokens: number[] = [];
  for (let state = start; state.owed > 0 && tokens.length < room; ) {
    const moves = state.proposals.map((token) => ({ token, after: state.after(token) }));
    const [best] = moves.filter(({ after }) => after.status !== "broken").sort((a, b) => a.after.owed - b.after.owed);
    if (!best || best.after.owed > state.owed) break;
    tokens.push(best.token);
    state = best.after;
  }
  return tokens;
}

/** For a search whose time is up: what it has, and then what that still owes, at no cost. */
export function closedInHaste(task: Task, last: Hypothesis): Finished {
  const start = last.node.depth < task.forcedFirst.length ? openingOf(task) : agreedBy([last]);
  const room = task.maxNewTokens - start.node.depth;
  const [from, tokens] = wayOut(task, last) ?? [start, task.filter ? [] : paying(start.constraint, room)];
  return { hypothesis: along(from, tokens), reason: "length", flaws: 1, brokenOff: true };
}

import { closedInHaste, detoured } from "./closing.js";
import type { Search } from "./effects.js";
import type { Finished, Span } from "./hypothesis.js";
import type { Move } from "./judge.js";
import { movesFrom } from "./moves.js";
import type { Randomness, Task } from "./task.js";

/** Whether a move lengthens a word of a script that has spaces. */
function joins({ spell }: Task, { next: { node } }: Move): boolean {
  return node.depth > 1 && /\p{Cased}$/u.test(spell([node.parent!.token])) && /^\p{Cased}/u.test(spell([node.token]));
}

/**
 * Greedy search, or sampling when given randomness. Gives nothing if the rules leave no token.
 *
 * A token that puts the text at risk stands only if its word grows (" art" + "ful"). If the model's own
 * next choice ends the word there, the search steps back and takes the runner-up: forcing the word to grow would give
 * nonsense. It steps back to the word's start, so that a refused " sun" + "day" does not leave " sun".
 */
export function* singlePath(task: Task, span: Span, randomness?: Randomness): Search<Finished | undefined> {
  const stepping = { task, span, count: 1, beam: false, randomness };
  // The moves not yet tried, for each token since a word began out of risk.
  let untried: Move[][] = [];
  for (let current = span.start; ; ) {
    const { ranked } = (yield* movesFrom(stepping, [current]))[0]!;
    if (span.stops?.isSettled(current)) return undefined;
    const [first] = ranked;
    if (current.constraint.atRisk) untried = [...untried, ranked];
    else if (first && current.constraint.refuses && joins(task, first))
      untried = [ranked.slice(1), ...untried, [first]];
    else untried = [ranked];
    const move = untried.findLast((left) => left.length > 0)?.shift();
    if (!move) return (yield* detoured(task, span, current, (rest) => singlePaths(task, rest, randomness)))[0];
    if (move.finished) return move.finished;
    current = move.next;
    const waysBack = current.constraint.refuses ? untried.flat().map(({ next }) => next) : [];
    span.onAgreed?.([current, ...waysBack, ...(span.stops?.noted.map(({ hypothesis }) => hypothesis) ?? [])]);
    if (task.deadline?.isUp()) return span.ending ? undefined : closedInHaste(task, current);
  }
}

/** The same, as a list. */
export function* singlePaths(task: Task, span: Span, randomness?: Randomness): Search<Finished[]> {
  const finished = yield* singlePath(task, span, randomness);
  return finished ? [finished] : [];
}

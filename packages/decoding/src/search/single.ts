import type { Search } from "./effects.js";
import type { Finished, Span } from "./hypothesis.js";
import type { Move } from "./judge.js";
import { movesFrom } from "./moves.js";
import type { Randomness, Task } from "./task.js";

/**
 * Greedy search, or sampling when given randomness. Gives nothing if the rules leave no token.
 *
 * A token that puts the text at risk stands only if its word grows (" art" + "ful"). If the model's own
 * next choice ends the word there, the search steps back and takes the runner-up: forcing the word to grow would give
 * nonsense.
 */
export function* singlePath(task: Task, span: Span, randomness?: Randomness): Search<Finished | undefined> {
  const stepping = { task, span, count: 1, beam: false, randomness };
  // The moves not yet tried, for each token since the text was last out of risk.
  let untried: Move[][] = [];
  for (let current = span.start; ; ) {
    const { ranked } = (yield* movesFrom(stepping, [current]))[0]!;
    untried = current.constraint.atRisk ? [...untried, ranked] : [ranked];
    const move = untried.findLast((left) => left.length > 0)?.shift();
    if (!move || move.finished) return move?.finished;
    current = move.next;
  }
}

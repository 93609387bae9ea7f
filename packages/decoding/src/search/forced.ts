// Tokens that are written whatever the model says: first or last, or where a constraint leaves no choice.
import { type Search, waitFor } from "./effects.js";
import { type Hypothesis, nodesOf, type Span } from "./hypothesis.js";
import type { Task } from "./task.js";
import { holding } from "./tree.js";

export function forcedAt({ forcedFirst, forcedLast, maxNewTokens }: Task, depth: number): number | undefined {
  return (depth === maxNewTokens ? forcedLast : undefined) ?? forcedFirst[depth - 1];
}

/** For each hypothesis of one length, the token that must follow it, if one must. */
export function* forcedAfter(task: Task, rows: readonly Hypothesis[]): Search<(number | undefined)[]> {
  const fixed = forcedAt(task, rows[0]!.node.depth + 1);
  for (;;) {
    const tokens = rows.map(({ constraint }) => fixed ?? constraint.forced?.());
    const pending = tokens.filter((token) => token instanceof Promise);
    if (pending.length === 0) return tokens as (number | undefined)[];
    yield* holding(task.tree, nodesOf(rows), waitFor(Promise.all(pending)));
  }
}

/** Whether the free tokens that are left are sure to be enough for what is owed. */
export function hasRoom(task: Task, { final, limit }: Span, { node, constraint }: Hypothesis): boolean {
  return !final || constraint.owed <= limit - node.depth - (forcedAt(task, limit) === undefined ? 0 : 1);
}

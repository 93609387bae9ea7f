// Tokens that a checkpoint or the caller puts first or last, whatever the model says.
import type { Hypothesis, Span } from "./hypothesis.js";
import type { Task } from "./task.js";

export function forcedAt({ forcedFirst, forcedLast, maxNewTokens }: Task, depth: number): number | undefined {
  return (depth === maxNewTokens ? forcedLast : undefined) ?? forcedFirst[depth - 1];
}

/** Whether the free tokens that are left are sure to be enough for what is owed. */
export function hasRoom(task: Task, { final, limit }: Span, { node, constraint }: Hypothesis): boolean {
  return !final || constraint.owed <= limit - node.depth - (forcedAt(task, limit) === undefined ? 0 : 1);
}

// Hypotheses along tokens that are given, at the model's own probabilities.
import type { Answer } from "@steerbeam/core-native";
import { expand, type Search } from "./effects.js";
import { forcedAt } from "./forced.js";
import type { Hypothesis } from "./hypothesis.js";
import { judge, plainScale } from "./judge.js";
import type { Task } from "./task.js";
import type { TreeNode } from "./tree.js";

/** What the model says of one token after each node, and its favourite there, in one step. */
export function* answersOn(asked: readonly (readonly [TreeNode, number])[]): Search<readonly Answer[]> {
  if (asked.length === 0) return [];
  return yield* expand(asked.map(([node, token]) => ({ kind: "expand", node, query: { count: 1, scored: [token] } })));
}

/** The hypothesis after the token that an answer scores. Nothing, if a ban or the constraint refuses it. */
export function extended(task: Task, row: Hypothesis, { ranked, scored }: Answer): Hypothesis | undefined {
  const { depth } = row.node;
  const { token } = scored[0]!;
  const forced = forcedAt(task, depth + 1);
  if (
    forced === undefined
      ? task.edits(task.prefix.concat(row.node.tokens()), depth).banned?.includes(token)
      : forced !== token
  ) {
    return undefined;
  }
  const [logProb, top] = forced === undefined ? [scored[0]!.logProb, ranked[0]!.logProb] : [0, 0];
  const stepping = { task, span: { start: row, limit: Infinity, final: false }, count: 0, beam: true };
  return judge(stepping, row, [{ token, logProb, score: logProb, key: logProb }], plainScale(top))[0]?.next;
}

/** The hypothesis after these very tokens, and any markers that must come first, unless one is refused. */
export function* follow(task: Task, start: Hypothesis, given: readonly number[]): Search<Hypothesis | undefined> {
  const markers = task.forcedFirst.slice(start.node.depth).filter((token) => task.spell([token]) === "");
  let node = start.node;
  const asked = [...markers, ...given].map((token) => {
    node = node.child(token);
    return [node.parent!, token] as const;
  });
  const end = (yield* answersOn(asked)).reduce<Hypothesis | undefined>(
    (row, answer) => row && extended(task, row, answer),
    start,
  );
  if (end) task.tree.held.add(end.node);
  return end;
}

/** The hypothesis after these tokens, whatever bans them, from their log-probabilities. Forced ones have none. */
export function along(start: Hypothesis, tokens: readonly number[], logProbs: readonly number[] = []): Hypothesis {
  let last = start;
  for (const [at, token] of tokens.entries()) {
    const own = logProbs[at] ?? 0;
    last = {
      node: last.node.child(token),
      parent: last,
      score: last.score + own,
      logProb: last.logProb + own,
      ruledLogProb: last.ruledLogProb + own,
      strain: last.strain,
      loss: 0,
      constraint: last.constraint.after(token),
    };
  }
  return last;
}

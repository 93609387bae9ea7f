// New options for a sentence that failed a scorer. A beam's other outputs share its mistake, and draws only add new ones.
import { expand, lockstep, type Search } from "./effects.js";
import { forcedAt } from "./forced.js";
import { type Hypothesis, pathOf, type Span } from "./hypothesis.js";
import { judge } from "./judge.js";
import type { Opener, Remedies } from "./scorer.js";
import { searched, type Written } from "./sentence-options.js";
import type { Task } from "./task.js";
import type { TreeNode } from "./tree.js";

/** What is added to the scores of the favoured tokens: enough to settle a near choice, and enough to settle most. */
const [NUDGE, PUSH] = [2, 5];
/** A sentence may be cut short where a full stop has this log-probability, and this many tokens are left. */
const TRIM = { logProb: Math.log(0.02), tokens: 8, most: 3 };

/** The log-probability of one token after each node, in one step. */
function* logProbsOf(asked: readonly (readonly [TreeNode, number])[]): Search<number[]> {
  if (asked.length === 0) return [];
  const answers = yield* expand(
    asked.map(([node, token]) => ({ kind: "expand", node, query: { count: 0, scored: [token] } })),
  );
  return answers.map(({ scored }) => scored[0]!.logProb);
}

/** No ban applies, but the constraint does. */
function extended(task: Task, row: Hypothesis, token: number, logProb: number): Hypothesis | undefined {
  const stepping = { task, span: { start: row, limit: Infinity, final: false }, count: 0, beam: true };
  return judge(stepping, row, [{ token, logProb, score: logProb, key: logProb }], { logMass: 0, floor: -Infinity })[0]
    ?.next;
}

/** The hypothesis after these very tokens, at the model's own probabilities, unless the constraint refuses them. */
export function* follow(task: Task, start: Hypothesis, given: readonly number[]): Search<Hypothesis | undefined> {
  const forced = start.node.depth === 0 ? forcedAt(task, 1) : undefined;
  const tokens = forced === undefined ? given : [forced, ...given];
  let node = start.node;
  const asked = tokens.map((token) => {
    node = node.child(token);
    return [node.parent!, token] as const;
  });
  const logProbs = yield* logProbsOf(asked);
  if (forced !== undefined) logProbs[0] = 0;
  const end = tokens.reduce<Hypothesis | undefined>(
    (row, token, at) => row && extended(task, row, token, logProbs[at]!),
    start,
  );
  if (end) task.tree.held.add(end.node);
  return end;
}

const tokensOf = (opener: Opener, { start }: Span) => (start.node.depth === 0 ? opener.first : opener.later);

/** For a sentence that no search has ended. */
function isWhole(hypothesis: Hypothesis | undefined, { limit, final, ending }: Span): hypothesis is Hypothesis {
  if (!hypothesis || hypothesis.node.depth > limit || hypothesis.constraint.atRisk) return false;
  return !(final && hypothesis.constraint.status === "open") && ending!.allowsEos(hypothesis);
}

function* trimmed(task: Task, span: Span, path: readonly Hypothesis[], stop: number | undefined): Search<Written[]> {
  if (stop === undefined) return [];
  const isCut = (next: Hypothesis, at: number) =>
    at >= TRIM.tokens &&
    /^[\s,;:]/.test(task.spell([next.node.token])) &&
    task.spell(next.parent!.node.tokens(span.start.node.depth)).split('"').length % 2 === 1;
  const rows = path.filter(isCut).map(({ parent }) => parent!);
  const logProbs = yield* logProbsOf(rows.map(({ node }) => [node, stop]));
  return [...rows.keys()]
    .filter((at) => logProbs[at]! >= TRIM.logProb)
    .sort((a, b) => logProbs[b]! - logProbs[a]!)
    .slice(0, TRIM.most)
    .map((at) => extended(task, rows[at]!, stop, logProbs[at]!))
    .filter((each) => isWhole(each, span))
    .map((hypothesis) => ({ hypothesis, reason: "sentence", method: "trim" }));
}

/** A favoured token's score is not the model's, so it must not count beyond its own search. */
function unbiased({ hypothesis, ...written }: Written, start: Hypothesis): Written {
  const plain = (each: Hypothesis): Hypothesis => {
    const gain = each.logProb - start.logProb;
    return { ...each, score: start.score + gain, ruledLogProb: start.ruledLogProb + gain };
  };
  return { ...written, hypothesis: { ...plain(hypothesis), parent: plain(hypothesis.parent!) } };
}

/** `failed` ends a sentence that begins at the span's start. `width` is a beam's, for a text that owes so many tokens. */
export function* rewritten(
  task: Task,
  span: Span,
  failed: Hypothesis,
  { doubts, favoured, stop, openings }: Remedies,
  width: (owed: number) => number,
): Search<Written[]> {
  const { start } = span;
  const path = pathOf(failed, start);
  task.tree.held.add(failed.node);
  const lengths = path.map(({ node }) => task.spell(node.tokens(start.node.depth)).trimStart().length);
  const doubted = doubts.flatMap((offset) => path[lengths.findIndex((length) => length > offset)] ?? []);
  const banned = doubted.map(({ node }) => node.token).filter((token) => !favoured.includes(token));

  function* write(
    method: Written["method"],
    from: Hypothesis | undefined,
    bias: number,
    count: number,
  ): Search<Written[]> {
    if (!from || from.node.depth >= span.limit) return [];
    const biases = favoured.map((token) => [token, bias] as const);
    const edits: Task["edits"] = (...asked) => {
      const usual = task.edits(...asked);
      return { ...usual, banned: banned.concat(usual.banned ?? []), biases: biases.concat(usual.biases ?? []) };
    };
    const settings = {
      width: (owed: number) => (span.final && owed > 0 ? width(owed) : count + 1 + Math.min(owed, 2)),
      lengthPenalty: 1,
    };
    const written = yield* searched({ ...task, edits }, { ...span, start: from }, settings, count);
    return written.map((each) => unbiased({ ...each, method }, start));
  }
  function* anchored(opening: Opener): Search<Written[]> {
    return yield* write("anchor", yield* follow(task, start, tokensOf(opening, span)), NUDGE, 1);
  }
  const repairAt = doubted[0]?.parent;
  return (yield* lockstep([
    trimmed(task, span, path, stop),
    write("repair", repairAt === start ? undefined : repairAt, PUSH, 1),
    write("rewrite", start, NUDGE, 2),
    write("rewrite", start, PUSH, 2),
    ...openings.map(anchored),
  ])).flat();
}

export function* lastResorts(task: Task, span: Span, { lastResort }: Remedies): Search<Written[]> {
  const fitting = lastResort
    .map((each) => tokensOf(each, span))
    .filter(({ length }) => span.start.node.depth + length < span.limit);
  return (yield* lockstep(fitting.map((tokens) => follow(task, span.start, tokens))))
    .filter((each) => isWhole(each, span))
    .map((hypothesis) => ({ hypothesis, reason: "sentence", method: "copy" }));
}

// New options for a sentence that failed a scorer. A beam's other outputs share its mistake, and draws only add new ones.
import type { Method } from "./draft.js";
import { lockstep, type Search } from "./effects.js";
import { answersOn, extended, follow } from "./follow.js";
import { type Hypothesis, pathOf, type Span } from "./hypothesis.js";
import type { Opener, Remedies } from "./scorer.js";
import { searched, type Written } from "./sentence-options.js";
import type { Task } from "./task.js";
import type { TreeNode } from "./tree.js";

/** What is added to the scores of the favoured tokens: enough to settle a near choice, and enough to settle most. */
const [NUDGE, PUSH] = [2, 5];
/** The sentences that a search gives, and its width. */
const [FEW, MANY] = [2, 6];
/** How many tokens longer than the failed sentence an option may be. */
const LONGER = 16;
/** A sentence may be cut short where a full stop has this log-probability, and this many tokens are left. */
const TRIM = { logProb: Math.log(0.01), tokens: 7, most: 3 };
/** A token with a lower log-probability was forced in by a goal or a bias, and reads so. */
const FLUENT = -7;
/** No run of this many tokens comes twice in an option. */
const STUTTER = 4;

function readsWell(last: Hypothesis, from: Hypothesis, start: Hypothesis): boolean {
  const tokens = last.node.tokens(start.node.depth);
  const runs = tokens.slice(STUTTER - 1).map((_, at) => tokens.slice(at, at + STUTTER).join());
  return (
    new Set(runs).size === runs.length &&
    pathOf(last, from).every((each) => each.logProb - each.parent!.logProb >= FLUENT)
  );
}

/** The tokens of those that leave room for one more. */
function fitting(openers: readonly Opener[], { start: { node }, limit }: Span): (readonly number[])[] {
  return openers
    .map(({ first, later }) => (node.depth === 0 ? first : later))
    .filter(({ length }) => node.depth + length < limit);
}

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
  const answers = yield* answersOn(rows.map(({ node }) => [node, stop]));
  const logProbs = answers.map(({ scored }) => scored[0]!.logProb);
  return [...rows.keys()]
    .filter((at) => logProbs[at]! >= TRIM.logProb)
    .sort((a, b) => logProbs[b]! - logProbs[a]!)
    .slice(0, TRIM.most)
    .map((at) => extended(task, rows[at]!, answers[at]!))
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

type Remedy = (failure: Failure) => Search<Written[]>;

interface Failure {
  readonly task: Task;
  readonly span: Span;
  /** It ends a sentence that begins at the span's start. */
  readonly failed: Hypothesis;
  readonly remedies: Remedies;
}

/** Writes sentences without the failed one's doubtful words, and with a bias towards its others and the favoured ones. */
class Rewriter {
  readonly path: readonly Hypothesis[];
  /** The hypotheses that begin a doubtful word. */
  readonly doubted: readonly Hypothesis[];

  constructor(private readonly failure: Failure) {
    const { task, span, failed, remedies } = failure;
    const path = pathOf(failed, span.start);
    const lengths = path.map(({ node }) => task.spell(node.tokens(span.start.node.depth)).trimStart().length);
    this.path = path;
    this.doubted = remedies.doubts.flatMap((offset) => path[lengths.findIndex((length) => length > offset)] ?? []);
    task.tree.held.add(failed.node);
  }

  /** `wrong` is a step that may not be taken again. With no bias, nothing else is banned. */
  *write(
    method: Method,
    from: Hypothesis | undefined,
    bias: number,
    count: number,
    wrong?: TreeNode,
  ): Search<Written[]> {
    const { task, span, remedies } = this.failure;
    if (!from || from.node.depth >= span.limit) return [];
    const banned = this.doubted
      .map(({ node }) => node.token)
      .filter((token) => bias > 0 && !remedies.favoured.includes(token));
    const favoured = new Set([...remedies.favoured, ...this.path.map(({ node }) => node.token)]);
    const biases = Array.from(favoured, (token) => [token, bias] as const);
    const edits: Task["edits"] = (tokens, depth) => {
      const usual = task.edits(tokens, depth);
      const step = wrong?.depth === depth + 1 ? [wrong.token] : [];
      return { ...usual, banned: banned.concat(step, usual.banned ?? []), biases: biases.concat(usual.biases ?? []) };
    };
    const settings = { width: (owed: number) => count + Math.min(owed, 2), lengthPenalty: 1 };
    const limit = Math.min(span.limit, Math.max(from.node.depth, span.start.node.depth + this.path.length) + LONGER);
    const written = yield* searched({ ...task, edits }, { ...span, start: from, limit }, settings, count);
    return written
      .filter(({ hypothesis }) => readsWell(hypothesis, from, span.start))
      .map((each) => unbiased({ ...each, method }, span.start));
  }

  /** The sentence ended sooner, and written on from its first doubtful word, and from its first word past half way. */
  edits(): Search<Written[]>[] {
    const { task, span, remedies } = this.failure;
    const middle = this.path.slice(this.path.length >> 1).find(({ node }) => /^\s/.test(task.spell([node.token])));
    const repairs = [...new Set([this.doubted[0], middle])].flatMap((step) =>
      step && step.parent !== span.start ? step : [],
    );
    return [
      trimmed(task, span, this.path, remedies.stop),
      ...repairs.map(({ parent, node }) => this.write("repair", parent, NUDGE, FEW, node)),
    ];
  }
}

function* edited(failure: Failure): Search<Written[]> {
  const rewriter = new Rewriter(failure);
  return (yield* lockstep([...rewriter.edits(), rewriter.write("beam", failure.span.start, 0, MANY)])).flat();
}

function* rewritten(failure: Failure): Search<Written[]> {
  const rewriter = new Rewriter(failure);
  return (yield* lockstep([...rewriter.edits(), rewriter.write("rewrite", failure.span.start, NUDGE, MANY)])).flat();
}

function* redrafted(failure: Failure): Search<Written[]> {
  const { task, span, remedies } = failure;
  const rewriter = new Rewriter(failure);
  function* anchored(opening: readonly number[]): Search<Written[]> {
    return yield* rewriter.write("anchor", yield* follow(task, span.start, opening), 0, FEW);
  }
  const searches = [
    ...rewriter.edits(),
    rewriter.write("rewrite", span.start, PUSH, FEW),
    ...fitting(remedies.openings, span).map(anchored),
  ];
  return (yield* lockstep(searches)).flat();
}

function* copied({ task, span, remedies }: Failure): Search<Written[]> {
  return (yield* lockstep(fitting(remedies.lastResort, span).map((tokens) => follow(task, span.start, tokens))))
    .filter((each) => isWhole(each, span))
    .map((hypothesis) => ({ hypothesis, reason: "sentence", method: "copy" }));
}

/** Each is tried only if those before it have failed, and on the best sentence so far. Each keeps less of the model's own. */
export const REMEDIES: readonly Remedy[] = [edited, rewritten, redrafted, copied];

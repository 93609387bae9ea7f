// A request's search, from its strategy and its scorers to what it found.
import { type ChoiceStrategy, searchChoices } from "../search/choice.js";
import { closedInHaste } from "../search/closing.js";
import { lockstep, type Search, scoresOf } from "../search/effects.js";
import { asRead, type Hypothesis } from "../search/hypothesis.js";
import { rivalsAlong } from "../search/likelihood.js";
import { type OutputStrategy, searchOutput } from "../search/output.js";
import { type PlanStrategy, searchPlan } from "../search/plan.js";
import { revised } from "../search/revision.js";
import { totalOf } from "../search/scorer.js";
import { emptyHypothesis, type Task, wholeOutput } from "../search/task.js";
import type { Tree } from "../search/tree.js";
import type { Found } from "./output.js";
import type { Request } from "./request.js";

function* planned(task: Task, strategy: PlanStrategy): Search<Found[]> {
  const drafts = yield* searchPlan(task, strategy);
  const found = drafts.map(
    ({ hypothesis, sentences, place, cut }): Found => ({
      hypothesis,
      sentences,
      finish: cut || place < strategy.plan.length - 1 ? "length" : "plan",
      unwritten: strategy.plan.slice(place + 1),
    }),
  );
  if (!task.deadline?.missed) return found;
  const [best = { hypothesis: emptyHypothesis(task), sentences: [], unwritten: strategy.plan }] = found;
  return [{ ...best, finish: "length", hypothesis: closedInHaste(task, best.hypothesis).hypothesis }];
}

function* chosen(task: Task, strategy: ChoiceStrategy): Search<Found[]> {
  return (yield* searchChoices(task, strategy)).map((each) => ({
    ...each,
    sentences: [],
    finish: "eos",
    unwritten: [],
  }));
}

const textOf = (task: Task, { node }: Hypothesis): string => task.spell(node.tokens()).trim();

function* unplanned(task: Task, strategy: OutputStrategy, { revision }: Request): Search<Found[]> {
  let outputs = yield* searchOutput(task, strategy, {
    ...wholeOutput(task),
    onAgreed: revision ? undefined : task.onAgreed,
  });
  if (revision) {
    const untraced = { ...task, trace: undefined, onAgreed: undefined };
    const first = outputs.length > 1 ? { ...task, onAgreed: undefined } : task;
    const writeOn = function* (start: Hypothesis) {
      const one = strategy.kind === "greedy" ? strategy : { ...strategy, best: 1 };
      return (yield* searchOutput(untraced, one, { ...wholeOutput(task), start }))[0];
    };
    const all = yield* lockstep(
      outputs.map((output, at) => revised(at === 0 ? first : untraced, revision, output, writeOn)),
    );
    const seen = new Set<string>();
    outputs = all
      .sort((a, b) => Number(a.failed) - Number(b.failed))
      .filter(
        ({ hypothesis }) => strategy.kind !== "beam" || seen.size < seen.add(asRead(textOf(task, hypothesis))).size,
      );
  }
  return outputs.map(({ reason, ...finished }) => ({
    ...finished,
    sentences: [],
    finish: reason === "sentence" ? "length" : reason,
    unwritten: [],
  }));
}

/** Goals and the plan's labels count before any scorer. */
function* ranked(
  task: Task,
  found: readonly Found[],
  { scorers, best }: NonNullable<Request["ranking"]>,
): Search<Found[]> {
  const scores = yield* lockstep(
    found.map(({ hypothesis }) =>
      scoresOf(scorers, { source: task.source, before: "", text: textOf(task, hypothesis) }),
    ),
  );
  const standings = found.map((each, at) => {
    const { constraint, logProb, node } = each.hypothesis;
    const ofSentences = each.sentences.reduce((sum, sentence) => sum + totalOf(sentence.scores), 0);
    const lacks = (each.flaws ?? 0) + each.unwritten.length + (task.filter ? 0 : constraint.unmet);
    return { each, lacks, worth: logProb / node.depth + ofSentences + totalOf(scores[at]!) };
  });
  return standings
    .sort((a, b) => a.lacks - b.lacks || b.worth - a.worth)
    .slice(0, best)
    .map(({ each }) => each);
}

export function* search(request: Request, tree: Tree, onAgreed?: Task["onAgreed"]): Search<Found[]> {
  const { strategy, ranking } = request;
  // Scorers choose among finished outputs, and a shape that is stuck may have to take back any of its text.
  const task = { ...request.task, tree, onAgreed: ranking || request.mayRetract ? undefined : onAgreed };
  task.deadline?.start();
  const all = yield* strategy.kind === "plan"
    ? planned(task, strategy)
    : strategy.kind === "choice"
      ? chosen(task, strategy)
      : unplanned(task, strategy, request);
  const found = ranking ? yield* ranked(task, all, ranking) : all;
  yield [{ kind: "commit", sentences: found[0]?.sentences ?? [] }];
  const { tokenLogProbs: count } = request.options;
  if (count === undefined) return found;
  const scored = yield* lockstep(found.map(({ hypothesis }) => rivalsAlong(hypothesis.node, count)));
  return found.map((each, at) => ({ ...each, answers: scored[at]! }));
}

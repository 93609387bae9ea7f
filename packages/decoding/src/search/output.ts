// The searches for a whole output with no plan.
import { beamSearch } from "./beam.js";
import { closedInHaste, detoured } from "./closing.js";
import { lockstep, type Search } from "./effects.js";
import { FitPool } from "./fit-pool.js";
import { asRead, type Finished, type Hypothesis, type Span } from "./hypothesis.js";
import { type Identity, OutputPool } from "./pool.js";
import { deriveSeed } from "./seed.js";
import { singlePaths } from "./single.js";
import { Stops } from "./stops.js";
import { type Randomness, type Task, wholeOutput } from "./task.js";

export type OutputStrategy =
  | { readonly kind: "greedy" }
  | { readonly kind: "sample"; readonly randomness: Randomness; readonly best: number }
  | {
      readonly kind: "beam";
      readonly width: number;
      /** Finished outputs to collect before stopping: the width, less any widening for banks. */
      readonly finishers: number;
      readonly best: number;
      /** `fit` ranks outputs by how well their goals fit, in place of transformers' rule. */
      readonly lengthPenalty: number | "fit";
      readonly earlyStopping: boolean | "never";
      readonly randomness?: Randomness;
    };

/** Runs a search so that it ends well, where its constraint may stop it early. */
function* endingWell(
  task: Task,
  span: Span,
  search: (span: Span) => Search<Finished[]>,
  count = 1,
  identity?: Identity,
): Search<Finished[]> {
  if (!task.constraint.endsBefore) return yield* search(span);
  const stops = new Stops(task, span, count, identity);
  return stops.choose(yield* search({ ...span, stops }));
}

function path(task: Task, whole: Span, randomness?: Randomness): Search<Finished[]> {
  return endingWell(task, whole, (span) => singlePaths(task, span, randomness));
}

function* samples(task: Task, span: Span, randomness: Randomness, count: number): Search<Finished[]> {
  const paths = Array.from({ length: count }, (_, index) =>
    path(task, count > 1 ? { ...span, onAgreed: undefined } : span, {
      ...randomness,
      seed: deriveSeed(randomness.seed, [index]),
    }),
  );
  return (yield* lockstep(paths))
    .flat()
    .sort((a, b) => (a.flaws ?? 0) - (b.flaws ?? 0) || b.hypothesis.logProb - a.hypothesis.logProb);
}

function beams(task: Task, whole: Span, strategy: Extract<OutputStrategy, { kind: "beam" }>): Search<Finished[]> {
  const { finishers, best, lengthPenalty, earlyStopping } = strategy;
  // Two spellings by tokens of one text are no choice for a reader.
  const identity: Identity | undefined = best > 1 ? ({ node }) => asRead(task.spell(node.tokens())) : undefined;
  const pool =
    lengthPenalty === "fit"
      ? new FitPool({
          capacity: best,
          exhaustive: earlyStopping === "never",
          rewards: !task.constraint.completion,
          identity,
        })
      : new OutputPool(
          { capacity: finishers, lengthPenalty, earlyStopping, maxNewTokens: task.maxNewTokens, identity },
          task.filter ? 0 : whole.start.constraint.owedAfresh,
        );
  function* search(span: Span): Search<Finished[]> {
    const stranded = yield* beamSearch(task, span, strategy, pool);
    if (task.deadline?.missed) {
      const owed = ({ constraint }: Hypothesis) => (task.filter ? 0 : constraint.owed);
      const [live] = stranded.toSorted((a, b) => owed(a) - owed(b)) as [Hypothesis];
      // An output that happened to end early is seldom the one that the beam would have chosen.
      const mean = ({ score, node }: Hypothesis) => score / Math.max(1, node.depth);
      const [done] = pool.entries;
      if (!done || (owed(live) === 0 && mean(live) > mean(done.hypothesis))) return [closedInHaste(task, live)];
    }
    if (pool.entries.length > 0) return pool.entries.slice(0, best);
    if (task.constraint.completion) return yield* detoured(task, span, stranded[0]!, search);
    // Bans blocked every way to the end. What was written stands, and the result shows what it lacks.
    return stranded
      .filter(({ node, constraint }) => node.depth > 0 && !constraint.atRisk)
      .sort((a, b) => a.constraint.owed - b.constraint.owed)
      .slice(0, 1)
      .map((hypothesis) => ({ hypothesis, reason: "length" }));
  }
  return endingWell(task, whole, search, best, identity);
}

/** The outputs, best first. None if the rules leave no token to write. */
export function searchOutput(task: Task, strategy: OutputStrategy, span = wholeOutput(task)): Search<Finished[]> {
  switch (strategy.kind) {
    case "greedy":
      return path(task, span);
    case "sample":
      return samples(task, span, strategy.randomness, strategy.best);
    case "beam":
      return beams(task, span, strategy);
  }
}

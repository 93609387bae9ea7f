// The searches for a whole output with no plan.
import { beamSearch } from "./beam.js";
import { lockstep, type Search } from "./effects.js";
import { asRead, type Finished, type Span } from "./hypothesis.js";
import { OutputPool } from "./pool.js";
import { deriveSeed } from "./seed.js";
import { singlePath } from "./single.js";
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
      readonly lengthPenalty: number;
      readonly earlyStopping: boolean | "never";
      readonly randomness?: Randomness;
    };

function* samples(task: Task, span: Span, randomness: Randomness, count: number): Search<Finished[]> {
  const paths = Array.from({ length: count }, (_, index) =>
    singlePath(task, span, { ...randomness, seed: deriveSeed(randomness.seed, [index]) }),
  );
  const drawn = (yield* lockstep(paths)).filter((path) => path !== undefined);
  return drawn.sort((a, b) => b.hypothesis.logProb - a.hypothesis.logProb);
}

function* beams(task: Task, span: Span, strategy: Extract<OutputStrategy, { kind: "beam" }>): Search<Finished[]> {
  const { finishers, best, lengthPenalty, earlyStopping } = strategy;
  const pool = new OutputPool({
    capacity: finishers,
    lengthPenalty,
    earlyStopping,
    maxNewTokens: task.maxNewTokens,
    // Two spellings by tokens of one text are no choice for a reader.
    identity: best > 1 ? ({ node }) => asRead(task.spell(node.tokens())) : undefined,
  });
  const stranded = yield* beamSearch(task, span, strategy, pool);
  if (pool.entries.length > 0) return pool.entries.slice(0, best);
  // Bans blocked every way to the end. What was written stands, and the result shows what it lacks.
  return stranded
    .filter(({ node, constraint }) => node.depth > 0 && !constraint.atRisk)
    .sort((a, b) => a.constraint.owed - b.constraint.owed)
    .slice(0, 1)
    .map((hypothesis) => ({ hypothesis, reason: "length" }));
}

/** The outputs, best first. None if the rules leave no token to write. */
export function* searchOutput(task: Task, strategy: OutputStrategy, span = wholeOutput(task)): Search<Finished[]> {
  switch (strategy.kind) {
    case "greedy": {
      const finished = yield* singlePath(task, span);
      return finished ? [finished] : [];
    }
    case "sample":
      return yield* samples(task, span, strategy.randomness, strategy.best);
    case "beam":
      return yield* beams(task, span, strategy);
  }
}

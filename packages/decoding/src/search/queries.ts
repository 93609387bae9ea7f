// What a search asks the model about a hypothesis.
import type { ConstraintState } from "./constraint.js";
import type { Expand } from "./effects.js";
import type { Hypothesis, Span } from "./hypothesis.js";
import { deriveSeed } from "./seed.js";
import { inPhase } from "./stopwatch.js";
import type { Randomness, Task } from "./task.js";

/** One search over one span, and how it wants its candidates. */
export interface Stepping {
  readonly task: Task;
  readonly span: Span;
  /** Usable moves wanted for each hypothesis. */
  readonly count: number;
  /** A beam edits log-probabilities, and is offered the constraint's proposals too. */
  readonly beam: boolean;
  readonly randomness?: Randomness;
}

/** A shape is left out: it holds a limited number of states, and a guess must not use them up. */
const isUnderWay = ({ owed, owedAfresh, proposals, completion }: ConstraintState): boolean =>
  !completion && owed < owedAfresh && proposals.length > 0;

function restOf(constraint: ConstraintState): number[] {
  const tokens: number[] = [];
  for (
    let state = constraint;
    isUnderWay(state) && tokens.length < constraint.owed;
    state = state.after(tokens.at(-1)!)
  )
    tokens.push(state.proposals[0]!);
  return tokens;
}

/** Asks for the `count` candidates after those `seen`. `index` is the row's place in its step, which seeds its draws. */
export function queryFor(
  stepping: Stepping,
  row: Hypothesis,
  index: number,
  count: number,
  seen: readonly number[] = [],
): Expand {
  const { task, span, beam, randomness } = stepping;
  const { eos } = task;
  const { node, constraint } = row;
  const {
    banned = [],
    biases,
    penalty,
  } = inPhase("rules", () => task.edits(task.prefix.concat(node.tokens()), node.depth));
  const mayEnd = !(span.final && constraint.status === "open") && (span.ending?.allowsEos(row) ?? true);
  // A beam that owes something watches for the place where the model would have ended.
  const watches = span.stops || (span.final && !span.ending && task.constraint.owed > 0);
  const watched = watches ? eos.filter((token) => !banned.includes(token)) : [];
  if (span.stops && task.fullStop !== undefined) watched.push(task.fullStop);
  watched.push(...(constraint.enders ?? []));
  const query = {
    biases,
    penalty,
    count,
    normalise: beam,
    mask: (seen.length > 0 && constraint.exactMask?.()) || constraint.mask,
    banned: banned.concat(seen, mayEnd ? [] : eos),
    scored: beam ? constraint.proposals.concat(watched) : watched,
    sampling: randomness && {
      ...randomness,
      keep: beam ? 1 + Math.max(1, eos.length) : 1,
      seed: deriveSeed(randomness.seed, [node.depth, index]),
    },
  };
  return { kind: "expand", node, query, owed: isUnderWay(constraint) ? () => restOf(constraint) : undefined };
}

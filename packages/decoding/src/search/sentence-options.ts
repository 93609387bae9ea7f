// The options for the next sentence of one draft: a beam search's, then sampled ones.
import { beamSearch } from "./beam.js";
import type { Method } from "./draft.js";
import { lockstep, type Search } from "./effects.js";
import type { Finished, Hypothesis, Span } from "./hypothesis.js";
import { moveThrough } from "./moves.js";
import { type Pool, type Ranked, rankedWith } from "./pool.js";
import { deriveSeed } from "./seed.js";
import { singlePath } from "./single.js";
import type { Randomness, Task } from "./task.js";

export type Mix = "beam-nucleus" | "nucleus" | "beam-sampling" | "all";

export interface Written extends Finished {
  readonly method: Method;
}

export interface OptionSettings {
  readonly options: number;
  readonly mix: Mix;
  /** The beam's width for a draft that owes this many tokens. */
  readonly width: (owed: number) => number;
  /** The width of each run of beam sampling. */
  readonly sampledWidth: number;
  readonly lengthPenalty: number;
  readonly randomness: Randomness;
}

/** The best sentences for each count of unmet goals, so that a goal is offered both now and later. */
class SentencePool implements Pool {
  readonly #byUnmet = new Map<number, Ranked[]>();
  #best: Ranked | undefined;

  constructor(
    private readonly task: Task,
    private readonly start: Hypothesis,
    private readonly capacity: number,
    private readonly lengthPenalty: number,
  ) {}

  get entries(): Finished[] {
    return [...this.#byUnmet.values()].flat();
  }

  add(finished: Finished): void {
    const { hypothesis, reason } = finished;
    const entries = this.#byUnmet.get(hypothesis.constraint.unmet) ?? [];
    if (entries.some((entry) => entry.hypothesis.node === hypothesis.node)) return;
    // A sentence that the limit cut off is better than none, and worse than any other.
    const entry = { ...finished, rank: reason === "length" ? -Infinity : this.#rank(hypothesis) };
    this.#byUnmet.set(hypothesis.constraint.unmet, rankedWith(entries, entry, this.capacity));
    if (!this.#best || entry.rank > this.#best.rank) this.#best = entry;
    this.task.tree.held.add(hypothesis.node);
  }

  isSettled(best: Hypothesis): boolean {
    if (!this.#best || this.#rank(best) > this.#best.rank) return false;
    // The same sentence with what is owed worked into it ends that many tokens later.
    return best.node.depth >= this.#best.hypothesis.node.depth + this.start.constraint.owed;
  }

  #rank({ score, node }: Hypothesis): number {
    return (score - this.start.score) / (node.depth - this.start.node.depth) ** this.lengthPenalty;
  }
}

export function* searched(
  task: Task,
  span: Span,
  settings: Pick<OptionSettings, "width" | "lengthPenalty">,
  count: number,
): Search<Written[]> {
  const pool = new SentencePool(task, span.start, count, settings.lengthPenalty);
  yield* beamSearch(task, span, { width: settings.width(span.start.constraint.owedAfresh) }, pool);
  return pool.entries.map((entry) => ({ ...entry, method: "beam" }));
}

/** Each sampled option has a `place` of its own, and so its own random stream. */
const streamAt = ({ randomness }: OptionSettings, place: number): Randomness => ({
  ...randomness,
  seed: deriveSeed(randomness.seed, [place]),
});

function* beamSampled(task: Task, span: Span, settings: OptionSettings, place: number): Search<Written[]> {
  const pool = new SentencePool(task, span.start, 1, settings.lengthPenalty);
  yield* beamSearch(task, span, { width: settings.sampledWidth, randomness: streamAt(settings, place) }, pool);
  return pool.entries.map((entry) => ({ ...entry, method: "beam-sampling" }));
}

function* sampled(task: Task, span: Span, settings: OptionSettings, place: number): Search<Written[]> {
  const finished = yield* singlePath(task, span, streamAt(settings, place));
  if (!finished) return [];
  task.tree.held.add(finished.hypothesis.node);
  return [{ ...finished, method: "nucleus" }];
}

/** The opener's tokens count at the model's own probabilities, so the option competes like any other. */
function* opened(
  task: Task,
  span: Span,
  settings: OptionSettings,
  place: number,
  opener: readonly number[],
): Search<Written[]> {
  const start = yield* moveThrough({ task, span, count: 0, beam: true }, opener);
  if (!start) return [];
  const rest = { ...span, start };
  const owes = span.final && start.constraint.owed > 0;
  const written = yield* owes ? searched(task, rest, settings, 1) : sampled(task, rest, settings, place);
  return written.map((each) => ({ ...each, method: "opener" }));
}

/** Just past the last goal that a sentence reaches, where the next token has made it final. */
function pastGoals(sentence: Hypothesis): Hypothesis {
  let point = sentence;
  while (point.parent?.parent?.constraint.unmet === sentence.constraint.unmet) point = point.parent;
  return point;
}

/** A sample would reach a goal only by luck, so these branch off the beam's sentences, after their goals. */
function* withGoals(task: Task, span: Span, settings: OptionSettings, count: number): Search<Written[]> {
  const found = yield* searched(task, span, settings, span.final ? Math.ceil(count / 2) : 1);
  const points = found
    .filter(
      ({ hypothesis, reason }) => reason !== "length" && hypothesis.constraint.unmet < span.start.constraint.unmet,
    )
    .map(({ hypothesis, reason }) => pastGoals(reason === "eos" ? hypothesis.parent! : hypothesis));
  const branches = Array.from({ length: points.length > 0 ? Math.floor(count / 2) : 0 }, (_, index) =>
    sampled(task, { ...span, start: points[index % points.length]! }, settings, -1 - index),
  );
  return found.concat(...(yield* lockstep(branches)));
}

/** `openers` take the places of the last sampled options. */
export function* sentenceOptions(
  task: Task,
  span: Span,
  settings: OptionSettings,
  openers: readonly (readonly number[])[],
): Search<Written[]> {
  const { options, mix } = settings;
  const owes = span.start.constraint.owed > 0;
  // Only a beam is offered proposals, so every mix has one while anything is owed.
  const beams = owes
    ? [withGoals(task, span, settings, options)]
    : mix === "beam-nucleus" || mix === "all"
      ? [searched(task, span, settings, 1)]
      : [];
  // While anything is owed, half the samples leave it for later; but the last sentence has no later.
  const free = owes ? (span.final ? 0 : Math.floor((options - 1) / 2)) : options - beams.length;
  const openings = openers.slice(0, owes ? Math.max(1, free) : free);
  const drawn = Math.max(0, free - openings.length);
  const inBeams = mix === "beam-sampling" ? drawn : mix === "all" ? Math.ceil(drawn / 2) : 0;
  return (yield* lockstep([
    ...beams,
    ...Array.from({ length: drawn }, (_, place) =>
      (place < inBeams ? beamSampled : sampled)(task, span, settings, place),
    ),
    ...openings.map((opener, index) => opened(task, span, settings, drawn + index, opener)),
  ])).flat();
}

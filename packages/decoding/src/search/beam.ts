// Beam search and beam sampling, with dynamic beam allocation (Post and Vilar, 2018). With nothing owed there is
// one bank, and this is transformers' beam search.
import { allocateBanks } from "@steerbeam/core-native";
import { bestMoves, distinct, reached } from "./best-moves.js";
import type { Search } from "./effects.js";
import { hasRoom } from "./forced.js";
import type { Hypothesis, Span } from "./hypothesis.js";
import { isSafe, type Move } from "./judge.js";
import type { Pool } from "./pool.js";
import { inPhase } from "./stopwatch.js";
import type { Randomness, Task } from "./task.js";

export interface BeamSettings {
  readonly width: number;
  readonly randomness?: Randomness;
}

const byScore = (move: Move): number => move.next.score;

/** A row's best move, and its best one that takes back no progress. */
function bestOfRow(row: Hypothesis, ranked: readonly Move[]): Move[] {
  const keeping = ranked.find((move) => isSafe(move) && move.next.constraint.owed <= row.constraint.owed);
  return [...ranked.slice(0, 1), ...(keeping ? [keeping] : [])];
}

/** Where the filter kept a hypothesis from making progress. */
function refusedIn(rows: readonly { proposed: readonly Move[] }[], overall: readonly Move[]): Hypothesis[] {
  const implausible = rows.flatMap(({ proposed }) =>
    proposed.filter(({ plausible }) => !plausible).map(({ next }) => next),
  );
  const advances = ({ constraint, parent }: Hypothesis) => constraint.owed < parent!.constraint.owed;
  return implausible.filter((each) => advances(each) && !overall.some(({ next }) => next.node === each.node));
}

/** Fills the pool. Returns the last live hypotheses, which matter only if it stayed empty. */
export function* beamSearch(task: Task, span: Span, settings: BeamSettings, pool: Pool): Search<Hypothesis[]> {
  const { width, randomness } = settings;
  // Enough that `width` go on even if every end-of-text token of every row is among them.
  const count = Math.max(2, 1 + task.eos.length) * width;
  const stepping = { task, span, count, beam: true, randomness };
  const topBank = span.start.constraint.owedAfresh;
  const allocate = (candidates: readonly Move[], by: (move: Move) => number, places = width): Move[] =>
    inPhase("banks", () => {
      const scores = new Float64Array(candidates.map(by));
      const banks = new Int32Array(candidates.map((move) => Math.max(0, topBank - reached(move).constraint.owed)));
      return Array.from(allocateBanks(scores, banks, topBank + 1, places), (index) => candidates[index]!);
    });
  // Under the filter, a text that still owes something may end only on its merits: among the best moves overall.
  const passes = ({ plausible, finished, next }: Move) =>
    !task.filter || (plausible && !(finished && task.eos.includes(next.node.token) && next.constraint.owed > 0));

  // Where the likeliest text would end, plus what is owed. A longer one is padded: a score is a mean, so any run of cheap
  // tokens waters down what the owed ones cost.
  let longEnough = Infinity;

  for (let live = [span.start]; ; ) {
    const { rows, overall } = yield* bestMoves(stepping, live);
    if (rows[0]!.wouldEnd) longEnough = Math.min(longEnough, live[0]!.node.depth + topBank);
    const ofRows = topBank > 0 ? rows.flatMap((row, i) => [...bestOfRow(live[i]!, row.ranked), ...row.proposed]) : [];
    const candidates = distinct([...overall, ...ofRows.filter(passes)]);

    const chosen = allocate(candidates, (move) => move.key);
    for (const { finished } of chosen) if (finished) pool.add(finished);
    const open = candidates.filter((move) => !move.finished && isSafe(move));
    const next = allocate(
      open.filter((move) => hasRoom(task, span, move.next)),
      byScore,
    );
    // One that seems short of room can still succeed where goals overlap, so it gets any place that is left.
    if (next.length < width)
      next.push(
        ...allocate(
          open.filter((move) => !hasRoom(task, span, move.next)),
          byScore,
          width - next.length,
        ),
      );
    // A move at risk usually dies with the next token, so it rides beside the beam and takes no place in it.
    next.push(...chosen.filter((move) => !isSafe(move)));
    if (next.length === 0) return live;
    live = next.map((move) => move.next).sort((a, b) => b.score - a.score);
    if (!span.ending) task.trace?.steps.push({ live, refused: refusedIn(rows, overall) });
    if (pool.isSettled(live[0]!, live[0]!.node.depth > longEnough)) return live;
  }
}

// Beam search and beam sampling, with banks for what is owed. With nothing owed, this is transformers' beam search.
import { evenly } from "./allocation.js";
import { bestMoves, distinct, reached } from "./best-moves.js";
import type { Search } from "./effects.js";
import { hasRoom } from "./forced.js";
import { type Hypothesis, type Span, worthOf } from "./hypothesis.js";
import { isSafe, type Move } from "./judge.js";
import type { Pool } from "./pool.js";
import { inPhase } from "./stopwatch.js";
import type { Randomness, Task } from "./task.js";

export interface BeamSettings {
  readonly width: number;
  readonly randomness?: Randomness;
}

/** The moves of each row that contend, beside the best of the whole step, where a bank may get many places. */
const OF_A_ROW = 3;

/** A row's best moves, and its best one that takes back no progress. */
function bestOfRow(row: Hypothesis, ranked: readonly Move[], count: number): Move[] {
  const keeping = ranked.find((move) => isSafe(move) && move.next.constraint.owed <= row.constraint.owed);
  return [...ranked.slice(0, count), ...(keeping ? [keeping] : [])];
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
  // A sentence's search wants the best of every bank, since a goal may as well wait for a later sentence.
  const allocation = topBank > 0 && !randomness && !span.ending ? task.allocation : evenly;
  const adapts = allocation !== evenly;
  const byScore = ({ next }: Move) => (adapts ? worthOf(next) : next.score);
  const byKey = (move: Move) => move.key - (adapts ? reached(move).strain : 0);
  const allocate = (candidates: readonly Move[], by: (move: Move) => number, places = width): Move[] =>
    inPhase("banks", () => {
      const contenders = candidates.map((move) => {
        const { owed, unmetKey } = reached(move).constraint;
        return { score: by(move), bank: Math.max(0, topBank - owed), goals: unmetKey };
      });
      return allocation(contenders, topBank, places).map((index) => candidates[index]!);
    });
  // Under the filter, a text that still owes something may end only on its merits: among the best moves overall.
  const passes = ({ plausible, finished, next }: Move) =>
    !task.filter || (plausible && !(finished && task.eos.includes(next.node.token) && next.constraint.owed > 0));

  for (let live = [span.start]; ; ) {
    const { rows, overall } = yield* bestMoves(stepping, live);
    pool.watch?.(live[0]!, rows[0]!.wouldEnd);
    const ofRows = (topBank > 0 ? rows : []).flatMap(({ ranked, proposed }, at) => [
      ...bestOfRow(live[at]!, ranked, adapts ? OF_A_ROW : 1),
      ...proposed,
    ]);
    const candidates = distinct([...overall, ...ofRows.filter(passes)]);

    const chosen = allocate(candidates, byKey);
    for (const { finished } of pool.takesAll ? candidates : chosen) if (finished) pool.add(finished);
    const isHopeful = (move: Move) => !move.finished && (pool.admits?.(move.next) ?? true);
    const open = candidates.filter((move) => isHopeful(move) && isSafe(move));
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
    next.push(...chosen.filter((move) => isHopeful(move) && !isSafe(move)));
    if (next.length === 0) return live;
    live = next.map((move) => move.next).sort((a, b) => b.score - a.score);
    if (!span.ending) task.trace?.steps.push({ live, refused: refusedIn(rows, overall) });
    if (pool.isSettled(live[0]!) || span.stops?.isSettled(live[0]!) || task.deadline?.isUp()) return live;
    if (span.onAgreed) {
      // An output that is second can come first only where ranks change, or other places compete with it.
      const outputs = pool.takesAll || span.stops ? pool.entries : pool.entries.slice(0, 1);
      span.onAgreed([...live, ...[...outputs, ...(span.stops?.noted ?? [])].map(({ hypothesis }) => hypothesis)]);
    }
  }
}

// The best moves of a beam's step. Any one row could hold them all, but asking every row for that many would make a step
// cost the square of the width. So the later rows of a wide beam are asked for a few, and again if they may hold more.
import type { Search } from "./effects.js";
import { type Hypothesis, nodesOf } from "./hypothesis.js";
import { isSafe, type Move } from "./judge.js";
import { type Choices, movesFrom } from "./moves.js";
import type { Stepping } from "./queries.js";
import { holding } from "./tree.js";

/** The candidates that the rows of a step share evenly, and the fewest for one row. */
const SHARED = 1024;
const FEWEST = 8;

export const reached = (move: Move): Hypothesis => move.finished?.hypothesis ?? move.next;

/** Keeps the first of the moves that reach the same tokens. */
export function distinct(moves: readonly Move[]): Move[] {
  const seen = new Set<unknown>();
  return moves.filter((move) => !seen.has(reached(move).node) && seen.add(reached(move).node));
}

/**
 * The wish to end a sentence is spread over all the ways to begin the next one. So where the model's first choice ends
 * it, the sentence competes without the cost of that token.
 */
function creditEnding(move: Move, rank: number): Move {
  return rank === 0 && move.finished?.reason === "sentence" ? { ...move, key: move.finished.hypothesis.score } : move;
}

/** The best moves until `count` safe ones are among them. Ties go to the earlier row, then the lower token. */
function bestOverall(rows: readonly Choices[], count: number): { overall: Move[]; bar: number } {
  const moves = rows.flatMap(({ ranked }) => ranked.map(creditEnding));
  let safe = 0;
  const overall = distinct(moves.sort((a, b) => b.key - a.key)).filter((move) => {
    if (safe >= count) return false;
    if (isSafe(move)) safe++;
    return true;
  });
  return { overall, bar: safe < count ? -Infinity : overall.at(-1)!.key };
}

/** `live` is best first. */
export function* bestMoves(
  stepping: Stepping,
  live: readonly Hypothesis[],
): Search<{ rows: Choices[]; overall: Move[] }> {
  const { task, count, randomness } = stepping;
  // A row's draws are seeded by its place in the step, so they cannot be asked for apart.
  const least = randomness ? count : Math.max(FEWEST, SHARED / live.length);
  const counts = live.map((_, place) => Math.min(count, Math.ceil(Math.max(least, count / (place + 1)))));
  const rows = yield* movesFrom(stepping, live, counts);
  const { overall, bar } = bestOverall(rows, count);
  const short = [...live.keys()].filter((at) => counts[at]! < count && (rows[at]!.ranked.at(-1)?.key ?? bar) >= bar);
  if (short.length === 0) return { rows, overall };

  const asked = short.map((at) => live[at]!);
  const again = yield* holding(task.tree, nodesOf(live), movesFrom(stepping, asked));
  for (const [index, at] of short.entries()) rows[at] = again[index]!;
  return { rows, overall: bestOverall(rows, count).overall };
}

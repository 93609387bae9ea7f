// One token further: where each of a search's hypotheses may go.
import type { Answer, Candidate } from "@steerbeam/core-native";
import { NO_ROOM } from "./constraint.js";
import { expand, type Search } from "./effects.js";
import { floorOf, rankQueries } from "./filter.js";
import { forcedAfter, forcedAt } from "./forced.js";
import { type Hypothesis, nodesOf } from "./hypothesis.js";
import { judge, type Move, plainScale } from "./judge.js";
import { fillPages, type Page, spareFor } from "./paging.js";
import { queryFor, type Stepping } from "./queries.js";
import { holding } from "./tree.js";

export interface Choices {
  /** Those that the model ranked or drew. */
  readonly ranked: Move[];
  /** Those that the constraint proposed. */
  readonly proposed: Move[];
  /** Whether the model would sooner end the output here than go on. Known only where the output owes something. */
  readonly wouldEnd: boolean;
}

const higher = (top: number, { logProb }: Candidate): number => Math.max(top, logProb);
const topOf = ({ ranked, scored }: Answer): number => scored.reduce(higher, ranked.reduce(higher, -Infinity));

function proposalsOf(stepping: Stepping, { row, answer: { scored }, scale }: Page): Omit<Choices, "ranked"> {
  const temperature = stepping.randomness?.temperature ?? 1;
  const offered = scored.slice(0, stepping.beam ? row.constraint.proposals.length : 0);
  const ending = scored
    .slice(offered.length)
    .reduce((sum, { token, logProb }) => sum + (stepping.task.eos.includes(token) ? Math.exp(logProb) : 0), 0);
  // What is compulsory outranks a ban, such as that on repeated n-grams.
  const allowed = stepping.task.filter ? offered.filter(({ score }) => score > -Infinity) : offered;
  const candidates = allowed.map((candidate) => {
    const score = candidate.score === -Infinity ? candidate.logProb : candidate.score;
    return { ...candidate, score, key: score / temperature };
  });
  return {
    proposed: judge(stepping, row, candidates, scale),
    wouldEnd: ending > 0.5 || Math.log(ending) >= scale.top - 1e-6,
  };
}

/** The one move of a row that has no choice. It costs nothing. */
function only(stepping: Stepping, row: Hypothesis, token: number): Choices {
  const ranked = judge(stepping, row, [{ token, score: 0, logProb: 0, key: 0 }], plainScale(0));
  return { ranked, proposed: [], wouldEnd: false };
}

/** Kept from its full stop, a model would go on with whatever is allowed, however unlikely. */
function endedAt(stepping: Stepping, { row, answer }: Page): Choices | undefined {
  const { enders } = row.constraint;
  const [eos] = stepping.task.eos;
  if (!enders || eos === undefined) return undefined;
  const wish = answer.scored.reduce(
    (sum, { token, logProb }) => sum + (enders.includes(token) ? Math.exp(logProb) : 0),
    0,
  );
  return wish > 0.5 ? only(stepping, row, eos) : undefined;
}

/** The best moves of hypotheses of one length: as many for each as `counts` says. */
export function* movesFrom(
  stepping: Stepping,
  rows: readonly Hypothesis[],
  counts = rows.map(() => stepping.count),
): Search<Choices[]> {
  const forced = yield* forcedAfter(stepping.task, rows);
  if (forced.every((token) => token === undefined)) return yield* chosenFrom(stepping, rows, counts);
  // The model is not asked about a forced token. If a later step needs that node's K/V, the scheduler computes them then.
  const isFree = (_: unknown, at: number) => forced[at] === undefined;
  const choosing = chosenFrom(stepping, rows.filter(isFree), counts.filter(isFree));
  const chosen = forced.includes(undefined) ? yield* holding(stepping.task.tree, nodesOf(rows), choosing) : [];
  return forced.map((token, at) => (token === undefined ? chosen.shift()! : only(stepping, rows[at]!, token)));
}

function* chosenFrom(stepping: Stepping, rows: readonly Hypothesis[], counts: readonly number[]): Search<Choices[]> {
  const { task, beam } = stepping;
  const asked = rows.map((row, index) => queryFor(stepping, row, index, counts[index]! + spareFor(stepping, row)));
  const answers = yield* expand(beam ? asked.concat(rankQueries(task.filter, asked, Math.min(...counts))) : asked);
  const pages = rows.map((row, index): Page => {
    const answer = answers[index]!;
    const floor = floorOf(task.filter, answers.at(index - rows.length)!);
    const [first] = answer.ranked;
    const hurried = row.constraint.exactMask && first && row.constraint.after(first.token) === NO_ROOM;
    const scale = { logMass: answer.logMass, floor, top: topOf(answer), hurried };
    stepping.span.stops?.note(row, answer, scale.top, index === 0);
    return { row, count: counts[index]!, answer, scale, ranked: judge(stepping, row, answer.ranked, scale) };
  });
  const proposals = pages.map((page) => proposalsOf(stepping, page));
  task.trace?.offer(pages.map(({ ranked }) => ranked.map(({ next }) => next)));
  const ended = pages.map((page) => endedAt(stepping, page));
  yield* fillPages(stepping, pages);
  return pages.map(({ ranked }, index) => ended[index] ?? { ranked, ...proposals[index]! });
}

/** The hypothesis after these very tokens, unless one of them is refused or the span ends among them. */
export function* moveThrough(stepping: Stepping, tokens: readonly number[]): Search<Hypothesis | undefined> {
  let row = stepping.span.start;
  for (const left = [...tokens]; left.length > 0; ) {
    let move: Move | undefined;
    if (forcedAt(stepping.task, row.node.depth + 1) === undefined) {
      const asked = queryFor(stepping, row, 0, 1);
      const answer = (yield* expand([{ ...asked, query: { ...asked.query, scored: left.splice(0, 1) } }]))[0]!;
      const { scored, logMass } = answer;
      if (scored[0]!.score > -Infinity)
        [move] = judge(stepping, row, scored, { ...plainScale(topOf(answer)), logMass });
    } else [move] = (yield* movesFrom(stepping, [row]))[0]!.ranked;
    if (!move || move.finished) return undefined;
    row = move.next;
  }
  return row;
}

// What each candidate token leads to: a longer hypothesis, the end of the span, or nothing.
import type { Candidate } from "@steerbeam/core-native";
import { forcedAt } from "./forced.js";
import type { Ending, Finished, Hypothesis } from "./hypothesis.js";
import type { Stepping } from "./queries.js";
import type { Task } from "./task.js";

export interface Move {
  readonly next: Hypothesis;
  /** Set when the search ends here. A sentence ends before `next`, whose token only showed that it had. */
  readonly finished: Finished | undefined;
  /** Orders the moves of one step: the score, with its noise when sampling. */
  readonly key: number;
  /** Whether its token passes the filter, if there is one. */
  readonly plausible: boolean;
}

/** What the scores of one row are read against. */
export interface Scale {
  readonly logMass: number;
  /** The least score that passes the filter. */
  readonly floor: number;
  /** The log-probability of the model's favourite token. */
  readonly top: number;
  /** Whether the length limit leaves no room for the first choice. */
  readonly hurried?: boolean;
}

/** The scale of a row whose scores are log-probabilities. */
export const plainScale = (top: number): Scale => ({ logMass: 0, floor: -Infinity, top });

/** The most that a token in its natural place costs. */
const NATURAL = 5;

/** Whether a move stands whatever comes next. */
export const isSafe = (move: Move): boolean => move.finished !== undefined || !move.next.constraint.atRisk;

/** Whether a sentence puts off what it owes: by starting a goal over, or by a full stop that it could not keep. */
function stalls(next: Hypothesis, ending: Ending, final: boolean): boolean {
  const [before, after] = [next.parent!.constraint, next.constraint];
  if (after.owed === 0 || after.owed < before.owed) return false;
  if (after.proposals === before.proposals && before.proposals.includes(next.node.token)) return true;
  return final && ending.seemsOver(next);
}

/** Whether more white space holds a goal half written. It costs so little that a beam would go on with it to the limit. */
function idles({ spell }: Task, { node, parent, constraint }: Hypothesis): boolean {
  const { owed, owedAfresh } = constraint;
  if (owed === owedAfresh || owed !== parent!.constraint.owed || node.depth < 2) return false;
  return [node.token, node.parent!.token].every((token) => /^\s*$/.test(spell([token])));
}

function outcomeOf(
  { task, span: { limit, final, ending } }: Stepping,
  next: Hypothesis,
): "open" | "refused" | Finished {
  const { node, constraint } = next;
  if (constraint.status === "broken" || idles(task, next)) return "refused";
  const verdict = ending?.judge(next) ?? "open";
  if (verdict === "refused") return verdict;
  if (verdict !== "open")
    return final && verdict.constraint.status === "open" ? "refused" : { hypothesis: verdict, reason: "sentence" };
  if (ending && stalls(next, ending, final)) return "refused";
  const eos = task.eos.includes(node.token);
  if (!eos && !constraint.closed && node.depth < limit) return "open";
  if (constraint.atRisk || (final && constraint.status === "open")) return "refused";
  return {
    hypothesis: next,
    reason: constraint.closed || (eos && forcedAt(task, node.depth) === undefined) ? "eos" : "length",
  };
}

/** The moves that are not refused. */
export function judge(
  stepping: Stepping,
  row: Hypothesis,
  candidates: readonly Candidate[],
  { logMass, floor, top, hurried }: Scale,
): Move[] {
  const temperature = stepping.randomness?.temperature ?? 1;
  const shift = stepping.task.renormalise ? logMass : 0;
  const moves: Move[] = [];
  for (const { token, score, logProb, key } of candidates) {
    const next: Hypothesis = {
      node: row.node.child(token),
      parent: row,
      score: row.score + (score - shift) / temperature,
      logProb: row.logProb + logProb,
      ruledLogProb: row.ruledLogProb + Math.min(0, score - logMass),
      strain: row.strain + Math.max(0, -(stepping.beam ? score : logProb) - NATURAL),
      loss: Math.max(0, top - logProb),
      constraint: row.constraint.after(token),
      hurried: hurried || row.hurried,
    };
    const outcome = outcomeOf(stepping, next);
    if (outcome === "refused") continue;
    const finished = outcome === "open" ? undefined : outcome;
    moves.push({ next, finished, key: row.score + key - shift / temperature, plausible: score >= floor });
  }
  return moves;
}

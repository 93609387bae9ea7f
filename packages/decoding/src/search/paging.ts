// Refusals are tested on a few candidates, not on the vocabulary. Where too few pass, the search asks for the next ones.
import type { Answer, Candidate } from "@steerbeam/core-native";
import { OVERRUN } from "./constraint.js";
import { expand, type Search } from "./effects.js";
import type { Hypothesis } from "./hypothesis.js";
import { isSafe, judge, type Move, type Scale } from "./judge.js";
import { queryFor, type Stepping } from "./queries.js";

/** Extra candidates to ask for where some may be refused, so that asking twice is rare. */
const SPARE = 8;

/** A hypothesis's latest answer, and the moves that all its answers have given. */
export interface Page {
  readonly row: Hypothesis;
  /** Usable moves wanted. */
  readonly count: number;
  readonly scale: Scale;
  answer: Answer;
  ranked: Move[];
}

/** A row at risk goes on only by the model's own first choices: any others would be nonsense. */
export const spareFor = ({ span }: Stepping, { constraint }: Hypothesis): number =>
  (span.ending || constraint.refuses) && !constraint.atRisk ? SPARE : 0;

/** Whether more candidates are worth asking for. Any other refusal than these is a dead end, not a reason to dig. */
function isShort(stepping: Stepping, { row, count, answer, ranked }: Page, isFirst: boolean): boolean {
  const { randomness, span } = stepping;
  if (answer.ranked.length === 0 || spareFor(stepping, row) === 0) return false;
  const safe = ranked.filter(isSafe).length;
  // A nucleus may rightly hold one token.
  if (safe >= (randomness ? 1 : count)) return false;
  const isRefused = ({ token }: Candidate) => {
    const after = row.constraint.after(token);
    return after !== OVERRUN && (after.status === "broken" || after.atRisk);
  };
  // Of a later page, some are nearly always refused. If enough are not, the constraint is not what stands in the way.
  const refused = answer.ranked.filter(isRefused).length;
  const blocks = refused > 0 && (isFirst || answer.ranked.length - refused < count);
  return blocks || (safe === 0 && row === span.start && !randomness);
}

/** Whether a row's further candidates could count: it has no move, or they might be among the best of the whole step. */
function mayMatter({ task, count, randomness }: Stepping, page: Page, pages: readonly Page[]): boolean {
  const { row, answer, scale, ranked } = page;
  if (!ranked.some(isSafe)) return true;
  const shift = task.renormalise ? scale.logMass / (randomness?.temperature ?? 1) : 0;
  const bound = row.score + answer.ranked.at(-1)!.key - shift;
  const outranks = (move: Move) => move.key > bound && !move.finished && isSafe(move);
  return pages.reduce((sum, each) => sum + each.ranked.filter(outranks).length, 0) < count;
}

/** Adds moves to the pages that have too few. */
export function* fillPages(stepping: Stepping, pages: readonly Page[]): Search<void> {
  const seen = pages.map((): number[] => []);
  for (let count = 4 * SPARE; ; count *= 4) {
    const short = pages.map((page) => isShort(stepping, page, count === 4 * SPARE) && mayMatter(stepping, page, pages));
    if (!short.includes(true)) return;
    // Every row is asked about, since a step keeps K/V only for the rows that it has.
    const answers = yield* expand(
      pages.map(({ row, answer }, index) => {
        for (const { token } of answer.ranked) seen[index]!.push(token);
        return queryFor(stepping, row, index, short[index] ? count : 0, seen[index]);
      }),
    );
    for (const [index, page] of pages.entries()) {
      page.answer = answers[index]!;
      page.ranked = page.ranked.concat(judge(stepping, page.row, page.answer.ranked, page.scale));
    }
  }
}

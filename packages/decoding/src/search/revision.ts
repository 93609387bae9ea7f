// Sentence scorers with no plan. The usual search writes the output, and its sentences are judged in order. Where one could
// be bettered, options are written for it, and if one wins the search goes on from there. A good output costs only its checks.
import { type Search, scoresOf } from "./effects.js";
import { follow } from "./follow.js";
import { asRead, endOf, type Finished, type Hypothesis, pathOf, type Span } from "./hypothesis.js";
import { REMEDIES } from "./remedies.js";
import { failsAny, remediesIn, type Scorer, type Scores, totalOf } from "./scorer.js";
import { deriveSeed } from "./seed.js";
import { LONG_SENTENCE, type SentenceEnd, SentenceEnding } from "./sentence-ending.js";
import { type OptionSettings, sentenceOptions, type Written } from "./sentence-options.js";
import { emptyHypothesis, type Task } from "./task.js";

export interface RevisionSettings extends OptionSettings {
  readonly scorers: readonly Scorer[];
  readonly sentenceEnd: SentenceEnd;
}

/** Writes the rest of an output. */
export type WriteOn = (start: Hypothesis) => Search<Finished | undefined>;

interface Judged {
  readonly hypothesis: Hypothesis;
  readonly scores: Scores;
}

/** Tokens to keep back for a sentence that must still hold a goal, beyond the goal's own. */
const ROOM_FOR_GOALS = 4;
/** What keeping to a remedied sentence's tokens is worth, beside the mean log-probability. Without it, a near copy of the source would win. */
const LOYALTY = 2;

class Revision {
  /** The end of the sentences that are settled. */
  #start: Hypothesis;
  readonly #settled: string[] = [];
  /** The count of unmet goals when they were last put off. They are put off only once. */
  #putOff: number | undefined;
  /** Whether a sentence that fails had to stay. */
  failed = false;

  constructor(
    private readonly task: Task,
    private readonly settings: RevisionSettings,
    private readonly writeOn: WriteOn,
  ) {
    this.#start = emptyHypothesis(task);
  }

  *run(first: Finished): Search<Finished> {
    const { task } = this;
    for (let output = first; ; ) {
      const last = endOf(output);
      const written = this.#firstSentence(last);
      if (asRead(this.#textOf(written)) === "" || task.deadline?.isUp()) return output;
      const own = yield* this.#judge(written);
      const better = totalOf(own.scores) < 0 ? yield* this.#better(own) : undefined;
      const ended = better && written === last ? yield* this.#endAt(better) : undefined;
      const next = better && (ended ?? (yield* this.writeOn(better)));
      // A replacement stands only if what follows it reaches as many goals.
      const stands = next && (task.filter || next.hypothesis.constraint.unmet <= output.hypothesis.constraint.unmet);
      if (stands) {
        output = next;
        task.trace?.steps.splice(0);
      } else if (failsAny(own.scores) && this.#settled.length > 0) {
        const shorter = yield* this.#endAt(this.#start);
        if (shorter) return shorter;
      }
      this.failed ||= !stands && failsAny(own.scores);
      const kept = stands ? better : written;
      this.#settled.push(this.#textOf(kept));
      this.#start = kept;
      task.onAgreed?.([kept]);
      task.tree.held.clear();
      task.tree.held.add(kept.node);
    }
  }

  #textOf({ node }: Hypothesis): string {
    return this.task.spell(node.tokens(this.#start.node.depth));
  }

  /** Where the first sentence that is not settled ends. */
  #firstSentence(last: Hypothesis): Hypothesis {
    const text = this.#textOf(last);
    const end = this.settings.sentenceEnd(`${text} `);
    if (end === undefined) return last;
    return pathOf(last, this.#start).find((each) => this.#textOf(each).startsWith(text.slice(0, end))) ?? last;
  }

  *#judge(hypothesis: Hypothesis): Search<Judged> {
    const item = {
      source: this.task.source,
      before: this.#settled.join("").trim(),
      text: this.#textOf(hypothesis).trim(),
    };
    return { hypothesis, scores: yield* scoresOf(this.settings.scorers, item) };
  }

  /** The output that ends here, if it may. */
  *#endAt(last: Hypothesis): Search<Finished | undefined> {
    const { task } = this;
    const [eos] = task.eos;
    if (eos === undefined || (last.constraint.status === "open" && !task.filter)) return undefined;
    const hypothesis = yield* follow(task, last, [eos]);
    return hypothesis && { hypothesis, reason: "eos" };
  }

  *#better(own: Judged): Search<Hypothesis | undefined> {
    const { task, settings } = this;
    const start = this.#start;
    const { owed, unmet } = start.constraint;
    const span: Span = {
      start,
      limit: Math.min(task.maxNewTokens - 1, start.node.depth + LONG_SENTENCE + owed),
      final: false,
      ending: new SentenceEnding(task, { ...settings, start, previous: this.#settled.at(-1), last: false }),
    };
    if (span.limit <= start.node.depth) return undefined;
    // A sentence that reached a goal gives way to one that does too. Failing that, the goal may wait for the next sentence.
    const owing = !task.filter && own.hypothesis.constraint.unmet < unmet;
    const advances = (each: Written) => !owing || each.hypothesis.constraint.unmet < unmet;
    const randomness = { ...settings.randomness, seed: deriveSeed(settings.randomness.seed, [start.node.depth]) };
    const judged = [own];
    for (const remedy of remediesIn(own.scores) ? REMEDIES : [undefined]) {
      // A copy should be as near as it can to what the model first meant.
      const nearest = (remedy === REMEDIES.at(-1) ? [own] : judged).reduce((best, each) =>
        remediesIn(each.scores) && totalOf(each.scores) > totalOf(best.scores) ? each : best,
      );
      const options = yield* remedy
        ? remedy({
            task,
            span,
            failed: nearest.hypothesis,
            remedies: remediesIn(nearest.scores)!,
          })
        : sentenceOptions(task, span, { ...settings, randomness }, []);
      const better = yield* this.#best(options.filter(advances), own, judged);
      if (better) return better;
      const delaying =
        this.#putOff === unmet
          ? undefined
          : yield* this.#best(
              options.filter((each) => !advances(each)),
              own,
              [],
            );
      if (!delaying) continue;
      this.#putOff = unmet;
      return delaying;
    }
    return undefined;
  }

  /**
   * The best option that passes and beats `own`. A term is never above 0, so the scorers see only those that could win.
   * Those are added to `judged`.
   */
  *#best(written: readonly Written[], own: Judged, judged: Judged[]): Search<Hypothesis | undefined> {
    const { task } = this;
    const start = this.#start;
    const tokensOf = ({ node }: Hypothesis) => new Set(node.tokens(start.node.depth));
    const original = tokensOf(own.hypothesis);
    const loyalty = remediesIn(own.scores) ? LOYALTY : 0;
    const merit = (option: Hypothesis) => {
      const tokens = tokensOf(option);
      const shared = (2 * [...tokens].filter((token) => original.has(token)).length) / (tokens.size + original.size);
      return (option.logProb - start.logProb) / (option.node.depth - start.node.depth) + loyalty * shared;
    };
    const leavesRoom = ({ node, constraint: { owed } }: Hypothesis) =>
      owed === 0 || task.filter || node.depth + owed + ROOM_FOR_GOALS <= task.maxNewTokens;
    const seen = new Set(["", ...this.#settled, this.#textOf(own.hypothesis)].map(asRead));
    const options = written
      .filter(({ reason }) => reason !== "length")
      .map(endOf)
      .filter(leavesRoom)
      .sort((a, b) => merit(b) - merit(a))
      .filter((each) => seen.size < seen.add(asRead(this.#textOf(each))).size);
    let [best, bar]: [Hypothesis | undefined, number] = [undefined, merit(own.hypothesis) + totalOf(own.scores)];
    for (const option of options) {
      if (merit(option) <= bar) break;
      judged.push(yield* this.#judge(option));
      const { scores } = judged.at(-1)!;
      const worth = merit(option) + totalOf(scores);
      if (!failsAny(scores) && worth > bar) [best, bar] = [option, worth];
    }
    return best;
  }
}

/** The output with each of its sentences kept, replaced or, as a last one that fails, left out. */
export function* revised(
  task: Task,
  settings: RevisionSettings,
  output: Finished,
  writeOn: WriteOn,
): Search<Finished & { failed: boolean }> {
  const revision = new Revision(task, settings, writeOn);
  return { ...(yield* revision.run(output)), failed: revision.failed };
}

// Where an output could end, for when its constraint or its limit will not let the model finish. A search goes its usual
// way, and the places are noted as it passes them, at no cost in model work.
import type { Answer } from "@steerbeam/core-native";
import { OVERRUN } from "./constraint.js";
import { endOf, type Finished, type Hypothesis, type Span, type Stopping } from "./hypothesis.js";
import { judge, plainScale } from "./judge.js";
import { type Identity, type Ranked, rankedWith } from "./pool.js";
import type { Task } from "./task.js";

/** Outputs rank by their log-probability over their length to this power, so that one which uses its room is preferred. */
const FULLNESS = 1.5;
/** Makes that so even where the model is certain. */
const TIE = 1e-3;
/** The cost of a full stop that the model would not have written counts this many times more. */
const RELUCTANCE = 3;
/** A full stop that is this much less likely than the model's favourite ends no sentence: it only cuts one. */
const IMPLAUSIBLE = Math.log(100);
/** The tokens for which the others go on, once the likeliest hypothesis has been stopped. */
const GRACE = 8;
/** More than any difference in likelihood. */
const FLAW = 1e4;
const FLAWS = { brokenOff: 1, withinWord: 2, wrongLength: 3, goal: 7 };

const APART = /^\s/;
const WORD_END = /^[\s,;:]/;

export class Stops implements Stopping {
  #best: Ranked[] = [];
  /** The depth at which the likeliest hypothesis could first go no further. */
  #cutAt = Infinity;
  /** Whether the model's own text has ended in time. What overruns after that is no loss. */
  #ended = false;

  constructor(
    private readonly task: Task,
    private readonly span: Span,
    private readonly count: number,
    private readonly identity?: Identity,
  ) {}

  note(row: Hypothesis, { ranked: [favourite], scored }: Answer, top: number, leads: boolean): void {
    const { task, span } = this;
    const { node, constraint } = row;
    if (!favourite) return;
    const ends = task.eos.includes(favourite.token);
    const ending = scored.findLast(({ token }) => task.eos.includes(token))?.logProb ?? -Infinity;
    if (leads && !this.#ended) {
      const isLast = node.depth + (task.forcedLast === undefined ? 1 : 2) >= span.limit;
      if ((ends || ending >= top) && this.#mayEnd(row)) this.#ended = true;
      else if (isLast || constraint.after(favourite.token) === OVERRUN) this.#cutAt = Math.min(this.#cutAt, node.depth);
    }
    const last = task.spell([node.token]);
    if (node.depth === 0 || !/\S/.test(last)) return;

    // White space alone does not show how the text goes on.
    const next = ends ? " The" : task.spell([favourite.token]).replace(/^\s+$/, " The");
    this.#add(
      row,
      0,
      constraint.endsBefore!(next) ? this.#flawOfStop(row) : APART.test(next) ? FLAWS.brokenOff : FLAWS.withinWord,
    );
    // After a digit, a comma may be part of the number.
    if (!(/\d$/.test(last) ? APART : WORD_END).test(next) || /[.!?,;:]$/.test(last)) return;
    const stop = scored.findLast(({ token }) => token === task.fullStop);
    if (!stop || stop.score === -Infinity) return;
    const stepping = { task, span: { start: row, limit: Infinity, final: false }, count: 0, beam: false };
    const closed = judge(stepping, row, [stop], plainScale(top))[0]?.next;
    if (!closed?.constraint.endsBefore?.(" Name")) return;
    const reluctance = Math.max(0, top - Math.max(stop.logProb, ending));
    this.#add(closed, RELUCTANCE * reluctance, reluctance > IMPLAUSIBLE ? FLAWS.brokenOff : 0);
  }

  get noted(): readonly Finished[] {
    return this.#best;
  }

  isSettled({ node }: Hypothesis): boolean {
    return node.depth > this.#cutAt + GRACE && this.#best[this.count - 1]?.flaws === 0;
  }

  /** The search's own outputs, if the model could finish. Otherwise they compete with the places that were noted. */
  choose(found: readonly Finished[]): Finished[] {
    const sound = found.filter(({ reason, hypothesis }) => reason === "eos" && this.#flawsOf(hypothesis) === 0);
    if (sound.length > 0 && this.#cutAt === Infinity) return sound;
    // An end that was all but forced counts as the place that was noted before it.
    for (const each of sound.filter(({ hypothesis }) => hypothesis.loss <= IMPLAUSIBLE)) {
      if (this.#flawOfStop(endOf(each)) > 0) continue;
      this.#enter({ ...each, flaws: 0, rank: this.#rank(endOf(each), RELUCTANCE * each.hypothesis.loss) });
    }
    for (const { hypothesis } of found.filter(({ reason }) => reason === "length")) {
      const text = this.task.spell(hypothesis.node.tokens());
      const isWhole = !/\d\.$/.test(text) && hypothesis.constraint.endsBefore!(" Name");
      this.#add(hypothesis, 0, isWhole ? this.#flawOfStop(hypothesis) : FLAWS.withinWord);
    }
    return this.#best.length > 0 ? this.#best.filter(({ flaws }) => flaws === this.#best[0]!.flaws) : [...found];
  }

  /** Near the limit a search takes whatever still fits, which may be a full stop that the model would never write. */
  #flawOfStop({ node, loss }: Hypothesis): number {
    return node.depth > this.#cutAt && loss > IMPLAUSIBLE ? FLAWS.brokenOff : 0;
  }

  /** Whether its length is right. Goals that it still owes are another matter. */
  #mayEnd({ constraint }: Hypothesis): boolean {
    const [eos] = this.task.eos;
    return eos === undefined ? constraint.status === "met" : constraint.after(eos).status !== "broken";
  }

  #flawsOf(hypothesis: Hypothesis): number {
    const { filter, minNewTokens } = this.task;
    const isRight = this.#mayEnd(hypothesis) && hypothesis.node.depth >= minNewTokens;
    return (filter ? 0 : FLAWS.goal * hypothesis.constraint.unmet) + (isRight ? 0 : FLAWS.wrongLength);
  }

  #rank({ logProb, strain, node }: Hypothesis, cost: number): number {
    return (logProb - strain - cost - TIE) / Math.max(1, node.depth) ** FULLNESS;
  }

  #add(hypothesis: Hypothesis, cost: number, ofEnding: number): void {
    if (hypothesis.constraint.atRisk) return;
    const flaws = ofEnding + this.#flawsOf(hypothesis);
    const rank = this.#rank(hypothesis, cost) - FLAW * flaws;
    this.#enter({ hypothesis, reason: "bound", flaws, brokenOff: ofEnding > 0, rank });
  }

  #enter(entry: Ranked): void {
    this.#best = rankedWith(this.#best, entry, this.count, this.identity);
  }
}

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
/** The tokens for which the others go on, once the likeliest hypothesis has been stopped. */
const GRACE = 8;
/** More than any difference in likelihood. */
const FLAW = 1e4;

const APART = /^\s/;
const WORD_END = /^[\s,;:]/;

export class Stops implements Stopping {
  #best: Ranked[] = [];
  /** The depth at which the likeliest hypothesis could first go no further. */
  #cutAt = Infinity;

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
    const isLast = node.depth + (task.forcedLast === undefined ? 1 : 2) >= span.limit;
    if (leads && !ends && (isLast || constraint.after(favourite.token) === OVERRUN)) {
      this.#cutAt = Math.min(this.#cutAt, node.depth);
    }
    const last = task.spell([node.token]);
    if (node.depth === 0 || !/\S/.test(last)) return;

    const next = ends ? " The" : task.spell([favourite.token]);
    const ending = scored.findLast(({ token }) => task.eos.includes(token))?.logProb ?? -Infinity;
    if (constraint.endsBefore!(next)) this.#add(row, 0);
    else this.#add(row, 0, APART.test(next) ? 1 : 2);
    // After a digit, a comma may be part of the number.
    if (!(ends || (/\d$/.test(last) ? APART : WORD_END).test(next)) || /[.!?,;:]$/.test(last)) return;
    const stop = scored.findLast(({ token }) => token === task.fullStop);
    if (!stop || stop.score === -Infinity) return;
    const stepping = { task, span: { start: row, limit: Infinity, final: false }, count: 0, beam: false };
    const closed = judge(stepping, row, [stop], plainScale(top))[0]?.next;
    const reluctance = Math.max(0, top - Math.max(stop.logProb, ending));
    if (closed?.constraint.endsBefore?.(" Name")) this.#add(closed, RELUCTANCE * reluctance);
  }

  get isCut(): boolean {
    return this.#cutAt < Infinity;
  }

  isSettled({ node }: Hypothesis): boolean {
    return node.depth > this.#cutAt + GRACE && (this.#best[this.count - 1]?.rank ?? -Infinity) > -FLAW;
  }

  /** The search's own outputs, if the model could finish. Otherwise they compete with the places that were noted. */
  choose(found: readonly Finished[]): Finished[] {
    const isSound = ({ reason, hypothesis }: Finished) => reason === "eos" && !this.#lacks(hypothesis);
    const sound = found.filter(isSound);
    if (sound.length > 0 && !this.isCut) return sound;
    for (const each of sound)
      this.#enter({ ...each, rank: this.#rank(endOf(each), RELUCTANCE * each.hypothesis.loss) });
    return this.#best.length > 0 ? this.#best : [...found];
  }

  #lacks({ constraint }: Hypothesis): number {
    return this.task.filter ? 0 : 4 * constraint.unmet + 3 * Number(constraint.status === "open");
  }

  #rank({ logProb, strain, node }: Hypothesis, cost: number): number {
    return (logProb - strain - cost - TIE) / Math.max(1, node.depth) ** FULLNESS;
  }

  #add(hypothesis: Hypothesis, cost: number, flaws = 0): void {
    const { node, constraint } = hypothesis;
    if (constraint.atRisk || node.depth < this.task.minNewTokens) return;
    const rank = this.#rank(hypothesis, cost) - FLAW * (flaws + this.#lacks(hypothesis));
    this.#enter({ hypothesis, reason: "bound", rank });
  }

  #enter(entry: Ranked): void {
    this.#best = rankedWith(this.#best, entry, this.count, this.identity);
  }
}

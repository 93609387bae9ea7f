// One token further: the queries that searches send, and what each candidate in an answer leads to.
import type { Answer, Candidate, Query } from "@steerbeam/core-native";
import { inPhase } from "../profile/stopwatch.js";
import { NOTHING_FORBIDDEN } from "./constraints.js";
import type { Finished, Hypothesis, Randomness, Stretch, Task } from "./hypothesis.js";
import { deriveSeed } from "./seed.js";
import { expand, type Search } from "./tree.js";

export interface Move {
  readonly next: Hypothesis;
  /** Set when the search ends here. A sentence ends before `next`, whose token only showed that it had. */
  readonly finished: Finished | undefined;
  /** Orders the moves of one step: the score, with its noise when sampling. */
  readonly key: number;
}

/** How a search wants its candidates. */
export interface Request {
  /** Usable moves wanted for each hypothesis. */
  readonly count: number;
  /** A beam edits log-probabilities, and is offered the tokens of required phrases too. */
  readonly beam: boolean;
  readonly randomness: Randomness | undefined;
}

/** Extra candidates to ask for where some may be refused, so that asking twice is rare. */
const SPARE = 8;

/** Whether a move stands whatever comes next. Others spell a forbidden word, which the next token must lengthen. */
export const isSafe = (move: Move): boolean => move.finished !== undefined || !move.next.forbidden.atRisk;

/** The legal moves of one search over one stretch. */
export class Moves {
  readonly #task: Task;
  readonly #stretch: Stretch;
  readonly #request: Request;

  constructor(task: Task, stretch: Stretch, request: Request) {
    this.#task = task;
    this.#stretch = stretch;
    this.#request = request;
  }

  /** The best moves of hypotheses of one length: for each, those that the model ranked or drew, then the proposed ones. */
  *from(rows: readonly Hypothesis[]): Search<{ ranked: Move[]; proposed: Move[] }[]> {
    const forced = this.#forcedToken(rows[0]!.node.depth + 1);
    if (forced !== undefined) {
      // The model is not asked. If a later step needs this node's K/V, the scheduler computes them then.
      const candidate = { token: forced, score: 0, logProb: 0, key: 0 };
      return rows.map((row) => ({ ranked: this.#moves(row, [candidate], 0), proposed: [] }));
    }
    const wanted = this.#request.count;
    const mayRefuse = this.#stretch.ending !== undefined || this.#task.forbidden !== NOTHING_FORBIDDEN;
    const digs = rows.map((row) => mayRefuse && !this.#refusesNearlyAll(row));
    // Phrases and sentence ends are tested on a few candidates, not on the vocabulary. Ask again if too few pass.
    for (let count = wanted + SPARE; ; count *= 8) {
      const answers = yield* expand(
        rows.map((row, index) => ({ node: row.node, query: this.#query(row, index, digs[index] ? count : wanted) })),
      );
      const moves = rows.map((row, index) => this.#read(row, answers[index]!));
      const short = moves.some(
        ({ ranked }, index) => answers[index]!.ranked.length === count && ranked.filter(isSafe).length < wanted,
      );
      if (!short) return moves;
    }
  }

  /** Whether the tokens that are left are sure to be enough for the phrases that are owed. */
  hasRoom({ node, required }: Hypothesis): boolean {
    const { final, limit } = this.#stretch;
    return !final || required.owed <= limit - node.depth - (this.#forcedToken(limit) === undefined ? 0 : 1);
  }

  #forcedToken(depth: number): number | undefined {
    const { forcedFirst, forcedLast, maxNewTokens } = this.#task;
    return (depth === maxNewTokens ? forcedLast : undefined) ?? (depth === 1 ? forcedFirst : undefined);
  }

  /** Where only a rare token can follow, digging for one would only find nonsense. */
  #refusesNearlyAll({ node, required, forbidden }: Hypothesis): boolean {
    const { final, limit } = this.#stretch;
    return forbidden.atRisk || (final && required.owed > 0 && node.depth + 1 === limit);
  }

  #query(row: Hypothesis, index: number, count: number): Query {
    const { prefix, eos, edits } = this.#task;
    const { beam, randomness } = this.#request;
    const { final, ending } = this.#stretch;
    const { banned = [], ...others } = inPhase("rules", () => edits(prefix.concat(row.node.tokens()), row.node.depth));
    const mayEnd = !(final && row.required.owed > 0) && (ending?.allowsEos(row) ?? true);
    return {
      ...others,
      count,
      normalise: beam,
      banned: mayEnd ? banned : banned.concat(eos),
      scored: beam ? row.required.proposals : undefined,
      sampling: randomness && {
        ...randomness,
        keep: beam ? 1 + Math.max(1, eos.length) : 1,
        seed: deriveSeed(randomness.seed, [row.node.depth, index]),
      },
    };
  }

  #read(row: Hypothesis, { ranked, scored, logMass }: Answer) {
    const temperature = this.#request.randomness?.temperature ?? 1;
    // A required phrase outranks a ban, such as that on repeated n-grams.
    const proposed = scored.map((candidate) => {
      const score = candidate.score === -Infinity ? candidate.logProb : candidate.score;
      return { ...candidate, score, key: score / temperature };
    });
    return { ranked: this.#moves(row, ranked, logMass), proposed: this.#moves(row, proposed, logMass) };
  }

  #moves(row: Hypothesis, candidates: readonly Candidate[], logMass: number): Move[] {
    const temperature = this.#request.randomness?.temperature ?? 1;
    const shift = this.#task.renormalise ? logMass : 0;
    const moves: Move[] = [];
    for (const { token, score, logProb, key } of candidates) {
      const next: Hypothesis = {
        node: row.node.child(token),
        parent: row,
        score: row.score + (score - shift) / temperature,
        logProb: row.logProb + logProb,
        ruledLogProb: row.ruledLogProb + Math.min(0, score - logMass),
        required: row.required.after(token),
        forbidden: row.forbidden.after(token),
      };
      const outcome = this.#outcome(next);
      if (outcome === "refused") continue;
      moves.push({
        next,
        finished: outcome === "open" ? undefined : outcome,
        key: row.score + key - shift / temperature,
      });
    }
    return moves;
  }

  #outcome(next: Hypothesis): "open" | "refused" | Finished {
    const { limit, final, ending } = this.#stretch;
    const { node, required, forbidden } = next;
    const verdict = ending?.judge(next) ?? "open";
    if (verdict === "refused" || forbidden.broken) return "refused";
    if (verdict !== "open")
      return final && verdict.required.owed > 0 ? "refused" : { hypothesis: verdict, reason: "sentence" };
    const eos = this.#task.eos.includes(node.token);
    if (!eos && node.depth < limit) return "open";
    if (forbidden.atRisk || (final && required.owed > 0)) return "refused";
    return { hypothesis: next, reason: eos && this.#forcedToken(node.depth) === undefined ? "eos" : "length" };
  }
}

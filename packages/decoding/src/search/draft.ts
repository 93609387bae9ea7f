// The texts that a sentence search holds between rounds, and how they are scored.
import type { Hypothesis } from "./hypothesis.js";
import { type Score, type Scorer, termOf } from "./scorer.js";

export interface DraftSentence {
  /** As written, with its leading space. */
  readonly text: string;
  /** The label that it stands for. */
  readonly label: string;
  readonly scores: ReadonlyMap<Scorer, Score>;
}

export interface Draft {
  readonly hypothesis: Hypothesis;
  /** Drafts with one ancestor share the objects of its sentences. */
  readonly sentences: readonly DraftSentence[];
  /** Where its newest sentence stands in the plan; -1 before the first. */
  readonly place: number;
  /** Its mean log-probability, plus the scorers' terms. */
  readonly score: number;
  /** The terms that go on counting after its next sentence. */
  readonly carried: number;
  /** Whether the length limit fell inside its last sentence. */
  readonly cut: boolean;
}

/** How an option was written. */
export type Method =
  "beam" | "beam-sampling" | "nucleus" | "opener" | "trim" | "repair" | "rewrite" | "anchor" | "copy";

/** A next sentence for a draft, not yet scored. */
export interface Option {
  readonly parent: Draft;
  readonly hypothesis: Hypothesis;
  readonly text: string;
  readonly method: Method;
  /** The places in the plan that it may take. It gets the likeliest, and the earlier on a tie. */
  readonly places: readonly number[];
  readonly cut: boolean;
}

export interface Judged {
  readonly option: Option;
  readonly draft: Draft;
}

export const likelihood = ({ ruledLogProb, node }: Hypothesis): number => ruledLogProb / node.depth;

export function draftOf({ parent, hypothesis, cut }: Option, place: number, sentence: DraftSentence): Draft {
  let [carried, passing] = [parent.carried, 0];
  for (const [scorer, score] of sentence.scores) {
    if (scorer.forgets) passing += termOf(scorer, score);
    else carried += termOf(scorer, score);
  }
  const score = likelihood(hypothesis) + carried + passing;
  return { hypothesis, sentences: [...parent.sentences, sentence], place, score, carried, cut };
}

/** A plan with its runs of one label merged. */
export const segmentsOf = (plan: readonly string[]): string[] => plan.filter((label, at) => label !== plan[at - 1]);

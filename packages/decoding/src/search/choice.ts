// One of some given outputs. Each is scored in full, so their order is exact.
import { packQueries, select, unpackAnswers } from "@steerbeam/core-native";
import type { Search } from "./effects.js";
import { along } from "./follow.js";
import type { Finished } from "./hypothesis.js";
import { logProbsAlong } from "./likelihood.js";
import { emptyHypothesis, type Randomness, type Task } from "./task.js";

export interface ChoiceStrategy {
  readonly kind: "choice";
  readonly choices: readonly { readonly text: string; readonly tokens: readonly number[] }[];
  /** Whether the end-of-text token after each counts. */
  readonly ended: boolean;
  readonly best: number;
  readonly randomness: Randomness | undefined;
}

export interface RankedChoice {
  readonly text: string;
  readonly logProb: number;
  /** Its probability, over that of all the choices. */
  readonly share: number;
}

/** Their places: the likeliest, or as many drawn without replacement. */
function pick(logProbs: readonly number[], { best: count, randomness }: ChoiceStrategy): number[] {
  if (!randomness) return [...logProbs.keys()].sort((a, b) => logProbs[b]! - logProbs[a]!).slice(0, count);
  const query = packQueries([[0, { count, sampling: { ...randomness, keep: 1 } }]]);
  return unpackAnswers(select(Float32Array.from(logProbs), logProbs.length, query))[0]!.ranked.map(
    ({ token }) => token,
  );
}

export function* searchChoices(
  task: Task,
  strategy: ChoiceStrategy,
): Search<(Finished & { choices: RankedChoice[] })[]> {
  const { forcedFirst: markers, eos } = task;
  const start = along(emptyHypothesis(task), markers);
  const end = strategy.ended && eos.length > 0 ? [eos] : [];
  const sequences = strategy.choices.map(({ tokens }) => [...tokens.map((token) => [token]), ...end]);
  const byToken = yield* logProbsAlong(start.node, sequences);
  const logProbs = byToken.map((each) => each.reduce((sum, logProb) => sum + logProb, 0));
  const top = logProbs.reduce((a, b) => Math.max(a, b));
  const total = logProbs.reduce((sum, logProb) => sum + Math.exp(logProb - top), 0);
  const choices = strategy.choices
    .map(({ text }, at) => ({ text, logProb: logProbs[at]!, share: Math.exp(logProbs[at]! - top) / total }))
    .sort((a, b) => b.logProb - a.logProb);
  return pick(logProbs, strategy).map((at) => {
    const tokens = sequences[at]!.map(([token]) => token!);
    return { hypothesis: along(start, tokens, byToken[at]!), reason: "eos", choices };
  });
}
